// Offers what is drawn on a scene as text to paste, and shows the path of whoever is chosen.

// A shape that nobody has touched keeps its fractions of a pixel, which may decide a count.
const numbers = (shape) => shape.text ?? shape.points.flat().map(Math.round).join(",");

function forShell(text) {
  if (/^[\w=,./-]+$/.test(text)) return text;
  // Double quotes work in every shell, if there is nothing in them that one would expand.
  return /["$`\\!%]/.test(text) ? `'${text.replaceAll("'", "'\\''")}'` : `"${text}"`;
}

function optionsText(editor, settings) {
  const named = (shape) => `${shape.name.trim()}=${numbers(shape)}`;
  return [
    ...editor.finished("lines").map((shape) => ["line", named(shape)]),
    ...editor.finished("zones").map((shape) => ["zone", named(shape)]),
    ...editor.finished("ignore").map((shape) => ["ignore", numbers(shape)]),
    ...settings.filter(([option]) => option !== "min-stay" || editor.finished("zones").length),
  ].flatMap(([option, ...value]) => [`--${option}`, ...value.map(forShell)]).join(" ");
}

function siteText(editor, camera) {
  const quoted = JSON.stringify, key = (name) => /^[\w-]+$/.test(name) ? name : quoted(name);
  const ignored = editor.finished("ignore").map(numbers);
  return [
    `[cameras.${key(camera.name)}]`,
    ...camera.site,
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
    tell(find(".option"), optionsText(editor, [...camera.count, ...(camera.choice ? [["source", camera.choice]] : [])]));
    if (find(".track")) tell(find(".track"), optionsText(editor, camera.track));
    tell(find(".site"), siteText(editor, camera));
  });
  for (const shape of camera.drawing) shape.text = shape.points.flat().map((value) => +value.toFixed(6)).join(",");
  editor.show(camera);
  for (const button of section.querySelectorAll(".offer button")) {
    // Unlike navigator.clipboard, this also works on a page that is served over plain HTTP.
    button.onclick = () => {
      getSelection().selectAllChildren(button.previousElementSibling);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
      setTimeout(() => { button.textContent = "Copy"; }, 2000);
    };
  }
  // A click on the bare scene begins a line.
  find(".outlines").addEventListener("click", (event) => {
    if (!editor.unfinished && event.target === event.currentTarget) editor.begin("lines", false);
  });
  for (const box of section.querySelectorAll("[data-layer]")) {
    box.onchange = () => { find(`.${box.dataset.layer}`).style.display = box.checked ? "" : "none"; };
  }
  find(".people")?.addEventListener("change", (event) => choose(find(".scene"), event.target.value));
}
