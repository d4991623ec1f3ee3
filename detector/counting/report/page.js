// Offers what is drawn on a scene as text to paste, and shows the path of whoever is chosen.

const numbers = (shape) => shape.points.flat().map(Math.round).join(",");

function forShell(text) {
  if (/^[\w=,./-]+$/.test(text)) return text;
  // Double quotes work in every shell, if there is nothing in them that one would expand.
  return /["$`\\!%]/.test(text) ? `'${text.replaceAll("'", "'\\''")}'` : `"${text}"`;
}

function optionsText(editor, camera) {
  const named = (shape) => `${shape.name.trim()}=${numbers(shape)}`;
  return [
    ...(camera.choice === null ? [] : [["source", camera.choice]]),
    ...editor.finished("lines").map((shape) => ["line", named(shape)]),
    ...editor.finished("zones").map((shape) => ["zone", named(shape)]),
    ...editor.finished("ignore").map((shape) => ["ignore", numbers(shape)]),
  ].map(([option, value]) => `--${option} ${forShell(value)}`).join(" ");
}

function siteText(editor, camera) {
  const quoted = JSON.stringify, key = (name) => /^[\w-]+$/.test(name) ? name : quoted(name);
  const ignored = editor.finished("ignore").map(numbers);
  return [
    `[cameras.${key(camera.name)}]`,
    ...(camera.source === null ? [] : [`source = ${quoted(camera.source)}`]),
    ...["lines", "zones"].flatMap((kind) => editor.finished(kind).map((shape) =>
      `${kind}.${key(shape.name.trim())} = "${numbers(shape)}"`)),
    ...(ignored.length ? [`ignore = ${quoted(ignored)}`] : []),
  ].join("\n");
}

function choose(scene, id) {
  const path = scene.querySelector(`.paths [data-id="${id}"]`), chosen = scene.querySelector(".chosen");
  scene.classList.toggle("has-chosen", !!path);
  chosen.replaceChildren();
  if (!path) return;
  const unit = 1 / scene.getScreenCTM().a, length = path.getTotalLength();
  // The last few steps give the direction better than the very last, which may be a sway.
  const [start, near, end] = [0, Math.max(length - 20 * unit, 0), length].map((at) => path.getPointAtLength(at));
  const angle = Math.atan2(end.y - near.y, end.x - near.x) * 180 / Math.PI;
  const halo = path.cloneNode(), dot = drawn("circle", "start"), head = drawn("path", "end");
  halo.classList.add("halo");
  dot.setAttribute("r", 6);
  dot.setAttribute("transform", `translate(${start.x} ${start.y}) scale(${unit})`);
  head.setAttribute("d", "M-8 -9L10 0L-8 9Z");
  head.setAttribute("transform", `translate(${end.x} ${end.y}) rotate(${angle}) scale(${unit})`);
  chosen.append(halo, path.cloneNode(), dot, head);
}

for (const section of document.querySelectorAll("[data-camera]")) {
  const camera = JSON.parse(section.dataset.camera), find = (selector) => section.querySelector(selector);
  const editor = new Editor(section, (trouble) => {
    find(".offers").hidden = !!trouble || editor.shapes.every((shape) => shape === editor.unfinished);
    tell(find(".option"), optionsText(editor, camera));
    tell(find(".site"), siteText(editor, camera));
  });
  editor.show(camera);
  // A click on the bare scene begins a line.
  find(".outlines").addEventListener("click", (event) => {
    if (!editor.unfinished && event.target === event.currentTarget) editor.begin("lines", false);
  });
  for (const box of section.querySelectorAll("[data-layer]")) {
    box.onchange = () => { find(`.${box.dataset.layer}`).style.display = box.checked ? "" : "none"; };
  }
  find(".people")?.addEventListener("change", (event) => choose(find(".scene"), event.target.value));
}
