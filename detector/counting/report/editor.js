// Shows a camera's shapes on its picture, and lets people draw and drag them.
// A shape is {kind, name, points}, in the frame's pixels. Its `text`, as typed, goes once it moves.

const NOUNS = { lines: "line", zones: "zone", ignore: "ignored area" };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawn(tag, className, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  made.setAttribute("class", className);
  made.append(...children);
  return made;
}

function tell(note, text) {
  if (note.textContent !== (text ?? "")) note.textContent = text ?? "";
  note.hidden = !text;
}

function mean(points) {
  return [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
}

// Positive if `point` is on one side of the line through `from` and `to`, and negative on the other.
function side(from, to, point) {
  return (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0]);
}

function sidesCross(points) {
  const sides = points.map((point, index) => [points.at(index - 1), point]);
  const parts = (line, [first, second]) => side(...line, first) * side(...line, second) < 0;
  return sides.some((one) => sides.some((other) => parts(one, other) && parts(other, one)));
}

function isFlat(points) {
  return points.every((one) => points.every((other) => !side(points[0], one, other)));
}

// What was clicked has gone, and the second half of a double click would hit what took its place.
function ignoreSecondClick(first) {
  addEventListener("click", (event) => {
    const isNear = Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < 10;
    const isSoon = event.detail > 1 || event.timeStamp - first.timeStamp < 400;
    if (event.detail && isNear && isSoon) event.stopPropagation();
  }, { capture: true, once: true });
}

class Editor {
  constructor(section, onChange = () => {}) {
    this.section = section;
    this.onChange = onChange;
    this.view = this.find(".view");
    this.shapes = [];
    this.isEditing = false;
    this.unfinished = null;
    this.find(".edit").onclick = (event) => { ignoreSecondClick(event); this.setEditing(true); };
    this.find(".cancel").onclick = () => {
      if (!this.hasChanges() || confirm("Discard your changes to the shapes?")) this.setEditing(false);
    };
    addEventListener("beforeunload", (event) => this.hasChanges() && event.preventDefault());
    this.find(".finish").onclick = () => this.finish();
    for (const button of section.querySelectorAll("[data-add]")) {
      button.onclick = (event) => this.begin(button.dataset.add, event.detail === 0);
    }
    this.view.onclick = (event) => this.unfinished && this.addPoint(this.pointOf(event));
    this.view.onkeydown = (event) => this.unfinished && this.drawByKey(event);
    new ResizeObserver(() => this.parts && this.place()).observe(this.view);
  }

  find(selector) {
    return this.section.querySelector(selector);
  }

  // The shapes that are counted at. They replace ours unless somebody is at work on those.
  show(camera) {
    const key = JSON.stringify([camera.size, camera.drawing]);
    this.camera = camera;
    if (!camera.size || this.isEditing || key === this.shown) return;
    [this.shown, this.size] = [key, camera.size];
    this.originals = new Map(camera.drawing.map((shape) => [structuredClone(shape), shape]));
    this.shapes = [...this.originals.keys()];
    this.find(".edit").disabled = false;
    this.view.style.aspectRatio = this.size.join("/");
    this.find(".outlines").setAttribute("viewBox", `0 0 ${this.size.join(" ")}`);
    this.build();
  }

  setEditing(isEditing) {
    this.isEditing = isEditing;
    this.unfinished = this.shown = null;
    this.section.classList.toggle("editing", isEditing);
    for (const part of this.section.querySelectorAll(".editor")) part.hidden = !isEditing;
    this.find(".edit").hidden = isEditing;
    tell(this.find(".refusal"), null);
    if (isEditing) this.build();
    else this.show(this.camera);
    (isEditing ? this.view : this.find(".edit")).focus({ preventScroll: true });
    if (isEditing) this.view.scrollIntoView({ block: "nearest" });
  }

  // Each shape that was removed, edited or begun, as it was and as it is.
  changes() {
    const look = (shape) => JSON.stringify([shape?.name.trim(), shape?.points]);
    const old = [...this.originals].map(([shape, was]) => [was, this.shapes.includes(shape) ? shape : null]);
    const added = this.shapes.filter((shape) => !this.originals.has(shape) && shape.points.length);
    return [...old.filter(([was, shape]) => look(was) !== look(shape)), ...added.map((shape) => [null, shape])];
  }

  hasChanges() {
    return this.isEditing && this.changes().length > 0;
  }

  finished(kind) {
    return this.shapes.filter((shape) => shape.kind === kind && shape !== this.unfinished);
  }

  // Why pedhog would refuse the shapes, if it would.
  trouble() {
    for (const kind of Object.keys(NOUNS)) {
      const names = new Set();
      for (const { name: typed, points } of this.finished(kind)) {
        const name = typed.trim(), called = kind === "ignore" ? "an ignored area" : `“${name}”`;
        if (kind !== "ignore" && !name) return `Each ${NOUNS[kind]} needs a name.`;
        if (kind !== "ignore" && names.has(name)) return `The name “${name}” is given twice.`;
        names.add(name);
        const whole = points.map((point) => point.map(Math.round));
        if (kind === "lines" && `${whole[0]}` === `${whole[1]}`) return `The ends of ${called} coincide.`;
        if (kind !== "lines" && sidesCross(whole)) return `The sides of ${called} cross. Move a corner.`;
        if (kind !== "lines" && isFlat(whole)) return `The corners of ${called} enclose no area.`;
      }
    }
    return null;
  }

  // Drawing

  begin(kind, isByKeyboard) {
    if (!this.isEditing) this.setEditing(true);
    if (!this.finish()) return;
    let number = 1;
    while (this.shapes.some((shape) => shape.name.trim() === `${NOUNS[kind]}${number}`)) number++;
    this.unfinished = { kind, name: kind === "ignore" ? "" : `${NOUNS[kind]}${number}`, points: [] };
    this.shapes.push(this.unfinished);
    this.cursor = isByKeyboard ? this.size.map((length) => length / 2) : null;
    this.build();
    this.view.focus({ preventScroll: !isByKeyboard });
  }

  addPoint(point) {
    const { kind, points } = this.unfinished;
    const reach = 10 * this.size[0] / this.view.clientWidth;
    const isNear = (other) => other && Math.hypot(point[0] - other[0], point[1] - other[1]) < reach;
    if (isNear(points[0]) || isNear(points.at(-1))) {
      if (points.length >= 3) this.finish();
      return;
    }
    points.push(point);
    if (kind === "lines" && points.length === 2) this.finish();
    else this.build();
  }

  drawByKey(event) {
    this.cursor ??= this.size.map((length) => length / 2);
    if (event.key in ARROWS) {
      const step = this.stepOf(event);
      this.cursor = this.within(this.cursor.map((value, axis) => value + step[axis]));
      this.place();
    } else if (event.key === "Enter" || event.key === " ") this.addPoint(this.cursor);
    else if (event.key === "Escape") this.remove(this.unfinished);
    else return;
    event.preventDefault();
  }

  // Says whether no shape is left half drawn.
  finish() {
    const shape = this.unfinished;
    if (!shape) return true;
    if (shape.points.length < (shape.kind === "lines" ? 2 : 3)) {
      const question = `The new ${NOUNS[shape.kind]} has too few points. Discard it?`;
      if (!shape.points.length || confirm(question)) this.remove(shape);
      return !this.unfinished;
    }
    this.unfinished = null;
    this.build();
    if (this.cursor) this.find(".shapes li:last-child :is(input, button)").focus();
    return true;
  }

  remove(shape) {
    const place = this.shapes.indexOf(shape), list = this.find(".shapes");
    this.shapes.splice(place, 1);
    if (shape === this.unfinished) this.unfinished = null;
    this.build();
    (list.children[place] ?? list.lastChild ?? this.view).focus({ preventScroll: true });
  }

  // Moving

  pointOf(event) {
    const box = this.view.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    return this.within(shares.map((share, axis) => share * this.size[axis]));
  }

  stepOf(event) {
    return ARROWS[event.key].map((sign, axis) => sign * this.size[axis] / (event.shiftKey ? 10 : 100));
  }

  within(point) {
    return point.map((value, axis) => Math.min(Math.max(value, 0), this.size[axis]));
  }

  // The points go together, and no further than the picture's edge.
  move(shape, points, step) {
    for (const axis of [0, 1]) {
      const values = points.map((point) => point[axis]);
      const least = Math.min(0, -Math.min(...values));
      const most = Math.max(0, this.size[axis] - Math.max(...values));
      for (const point of points) point[axis] += Math.min(Math.max(step[axis], least), most);
    }
    delete shape.text;
    this.changed();
  }

  makeMovable(grip, shape, points) {
    let last;
    grip.onpointerdown = (event) => {
      grip.setPointerCapture(event.pointerId);
      last = this.pointOf(event);
    };
    grip.onpointermove = (event) => {
      if (!grip.hasPointerCapture(event.pointerId)) return;
      const [before, now] = [last, (last = this.pointOf(event))];
      this.move(shape, points, [now[0] - before[0], now[1] - before[1]]);
    };
    grip.onkeydown = (event) => {
      if (!(event.key in ARROWS) || this.unfinished) return;
      event.preventDefault();
      this.move(shape, points, this.stepOf(event));
    };
    return grip;
  }

  // Showing. `build` makes the elements, and `place` puts them where the points are.

  build() {
    for (const holder of [".outlines", ".marks", ".shapes"]) this.find(holder).replaceChildren();
    this.parts = this.shapes.map((shape) => {
      const className = shape.kind, outline = drawn("path", "");
      const grip = this.makeMovable(drawn("path", "grip"), shape, shape.points);
      const label = element("bdi", { className });
      const inside = element("bdi", { className, hidden: true }, "in");
      const corners = (this.isEditing ? shape.points : []).map((point, index) => {
        const ariaLabel = `Point ${index + 1} of ${shape.name || NOUNS[shape.kind]}`;
        return this.makeMovable(element("button", { className, ariaLabel }), shape, [point]);
      });
      this.find(".outlines")[shape.kind === "lines" ? "append" : "prepend"](drawn("g", className, outline, grip));
      this.find(".marks").append(label, inside, ...corners);
      this.find(".shapes").append(this.row(shape));
      return { shape, outline, grip, label, inside, corners };
    });
    this.view.classList.toggle("drawing", !!this.unfinished);
    this.view.tabIndex = this.unfinished ? 0 : -1;
    this.find(".finish").disabled = !(this.unfinished?.points.length >= 3);
    this.find(".hint").textContent = this.hint();
    this.changed();
  }

  row(shape) {
    const button = (text, onclick) => element("button", { onclick }, text);
    const ariaLabel = `Name of the ${NOUNS[shape.kind]}`;
    const name = element("input", { value: shape.name, maxLength: 100, ariaLabel });
    name.oninput = () => { shape.name = name.value; this.changed(); };
    const swap = () => {
      for (const axis of shape.points.length === 2 ? [0, 1] : []) {
        [shape.points[0][axis], shape.points[1][axis]] = [shape.points[1][axis], shape.points[0][axis]];
      }
      this.move(shape, [], [0, 0]);
    };
    return element("li", { className: shape.kind, tabIndex: -1 },
      shape.kind === "ignore" ? element("span", {}, "Ignored area") : name,
      ...(shape.kind === "lines" ? [button("Swap in and out", swap)] : []),
      button("Remove", (event) => { ignoreSecondClick(event); this.remove(shape); }));
  }

  hint() {
    const keys = "Or move the ring with the arrow keys (Shift is faster) and press Enter.";
    if (this.unfinished?.kind === "lines") return `Click or tap its two ends. ${keys}`;
    if (this.unfinished) return `Click or tap each corner, and the last one twice. ${keys}`;
    return "Drag a point or a whole shape, or Tab to a point and use the arrow keys. " +
      "People who cross a line along its arrow go in.";
  }

  place() {
    const unit = this.size[0] / (this.view.clientWidth || this.size[0]);  // one pixel of the screen
    const labels = [];
    for (const { shape, outline, grip, label, inside, corners } of this.parts) {
      const points = shape.points, isLine = shape.kind === "lines";
      const path = points.length ? `M${points.join("L")}${isLine || shape === this.unfinished ? "" : "Z"}` : "";
      label.textContent = shape.kind === "ignore" ? "ignored" : shape.name;
      label.hidden = shape === this.unfinished;
      inside.hidden = label.hidden || !isLine;
      let arrow = "";
      if (!inside.hidden) {
        const middle = this.middle(points);
        const [dx, dy] = [0, 1].map((axis) => points[1][axis] - points[0][axis]);
        const scale = unit / (Math.hypot(dx, dy) || 1);
        const at = (across, along = 0) =>
          [middle[0] + scale * (along * dx - across * dy), middle[1] + scale * (along * dy + across * dx)];
        arrow = `M${at(0)}L${at(24)}M${at(16, -7)}L${at(24)}L${at(16, 7)}`;
        labels.unshift([inside, at(38)]);
        labels.push([label, at(-14 - Math.abs(dy) * scale / unit * label.offsetWidth / 2)]);
      } else if (!label.hidden) labels.push([label, mean(points.map((point) => this.within(point)))]);
      outline.setAttribute("d", path + arrow);
      grip.setAttribute("d", path);
      corners.forEach((corner, index) => this.put(corner, this.within(points[index])));
    }
    this.spread(labels, unit);
    const ring = this.find(".cursor");
    ring.hidden = !(this.unfinished && this.cursor);
    if (!ring.hidden) this.put(ring, this.cursor);
  }

  changed() {
    this.place();
    const trouble = this.isEditing ? this.trouble() : null;
    tell(this.find(".refusal"), trouble);
    this.onChange(trouble);
  }

  // The middle of that part of a line which is in the picture.
  middle([from, to]) {
    const along = Array.from({ length: 101 }, (_, n) => from.map((value, axis) => value + n / 100 * (to[axis] - value)));
    const seen = along.filter((point) => `${point}` === `${this.within(point)}`);
    return mean(seen.length ? seen : along);
  }

  // Each label goes to the free row of the picture that is nearest to its point.
  spread(labels, unit) {
    const taken = [];
    for (const [label, point] of labels) {
      const half = [label.offsetWidth, label.offsetHeight].map((length) => unit * (length / 2 + 1));
      const rows = Array.from({ length: 60 }, (_, n) => Math.ceil(n / 2) * (n % 2 ? 1 : -1));
      const places = rows.map((row) => [point[0], point[1] + row * half[1]].map((value, axis) =>
        Math.min(Math.max(value, half[axis]), this.size[axis] - half[axis])));
      const isFree = (place) => taken.every(([other, reach]) =>
        [0, 1].some((axis) => Math.abs(place[axis] - other[axis]) >= half[axis] + reach[axis]));
      const place = places.find(isFree) ?? places[0];
      taken.push([place, half]);
      this.put(label, place);
    }
  }

  put(mark, point) {
    [mark.style.left, mark.style.top] = point.map((value, axis) => `${100 * value / this.size[axis]}%`);
  }
}
