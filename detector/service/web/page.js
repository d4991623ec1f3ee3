// Keeps the page current. Every name goes in as text.

async function ask(path, body) {
  // An address that was typed with a password cannot be the base of a request.
  const address = new URL(`api/${path}`, location.origin + location.pathname);
  const sending = body && { method: "PUT", body: JSON.stringify(body) };
  const response = await fetch(address, { signal: AbortSignal.timeout(15000), ...sending });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function change(what, name, body) {
  show(await (await ask(`${what}/${encodeURIComponent(name)}`, body)).json());
}

// A hidden tab asks for nothing, and a slow answer is never overtaken.
async function repeat(seconds, task, failed = () => {}) {
  for (;;) {
    const isSeen = !document.hidden;
    if (isSeen) await task().catch(failed);
    await new Promise((resolve) => setTimeout(resolve, isSeen ? 1000 * seconds : 500));
  }
}

const figure = (value) => value?.toLocaleString("en") ?? "?";

function showCamera(camera, editor) {
  editor.section.classList.toggle("observed", camera.observed);
  tell(editor.find(".state"), camera.observed ? "counting" : "not counting");
  tell(editor.find(".trouble"), camera.trouble);
  tell(editor.find(".learning"), camera.learning);
  const today = editor.find(".today"), key = JSON.stringify(camera.today);
  if (today.dataset.key !== key) {
    today.dataset.key = key;
    today.replaceChildren(...camera.today.map((place) => element("div", {},
      element("dt", {}, element("bdi", {}, place.name), ", today"),
      element("dd", {}, place.kind === "line"
        ? `${figure(place.in)} in, ${figure(place.out)} out`
        : `${figure(place.visits)} ${place.visits === 1 ? "visit" : "visits"}, ${figure(place.now)} now`))));
  }
  editor.show(camera);
}

function show(state) {
  const names = (each) => JSON.stringify([each.cameras, each.occupancy].map((all) => all.map((one) => one.name)));
  if (names(state) !== names(firstState)) return editors.some((each) => each.hasChanges()) || location.reload();
  const broker = document.getElementById("broker");
  tell(document.getElementById("store"), state.store);
  tell(document.getElementById("clock"), state.clock);
  tell(broker, state.broker && `MQTT broker ${state.broker.address}: ${state.broker.trouble ?? "connected"}.`);
  broker.className = state.broker?.trouble ? "note" : "quiet";
  document.getElementById("lost").hidden = true;
  state.cameras.forEach((camera, index) => showCamera(camera, editors[index]));
  state.occupancy.forEach((area, index) => tell(forms[index].querySelector("output"), figure(area.people)));
}

function showLost() {
  document.getElementById("lost").hidden = false;
  for (const editor of editors) {
    editor.section.classList.remove("observed");
    tell(editor.find(".state"), "unknown");
  }
}

async function showPicture(editor, name) {
  const box = editor.view.getBoundingClientRect(), image = editor.find("img");
  if (!editor.size || box.bottom < -innerHeight || box.top > 2 * innerHeight) return;
  const picture = await (await ask(`picture/${encodeURIComponent(name)}`)).blob();
  if (!picture.size) return;
  const before = image.src;
  image.src = URL.createObjectURL(picture);
  await image.decode().finally(() => URL.revokeObjectURL(before));
}

// Only what was edited is sent, so what others have saved meanwhile stays. Points are shares of the frame.
async function save(editor, name) {
  if (editor.section.ariaBusy || !editor.finish() || editor.trouble()) return;
  const share = (value, axis) => `${+(100 * value / editor.size[axis]).toFixed(2)}%`;
  const text = (shape) => shape.points.flatMap((point) => point.map(share)).join(",");
  const changes = editor.changes().map(([was, shape]) => ({
    kind: (was ?? shape).kind,
    seen: was?.seen,
    name: shape?.name.trim(),
    points: shape && `${shape.points}` !== `${was?.points}` ? text(shape) : null,
  }));
  editor.section.ariaBusy = "true";
  try {
    if (changes.length) await change("shapes", name, { changes });
    editor.setEditing(false);
    showWeek();
  } catch (error) {
    tell(editor.find(".refusal"), `Not saved: ${error.message}`);
  }
  editor.section.ariaBusy = null;
}

async function showWeek() {
  const week = document.getElementById("week"), charts = await (await ask("week")).text();
  if (!week.contains(document.activeElement)) week.innerHTML = charts;
}

const forms = [...document.querySelectorAll(".occupancy")];
forms.forEach((form, index) => {
  const input = form.querySelector("input"), note = form.querySelector(".note");
  form.onsubmit = (event) => {
    event.preventDefault();
    change("occupancy", firstState.occupancy[index].name, { people: input.valueAsNumber }).then(
      () => { input.value = ""; tell(note, null); },
      (error) => tell(note, `Not saved: ${error.message}`));
  };
});

const editors = [...document.querySelectorAll(".camera")].map((section, index) => {
  const name = firstState.cameras[index].name;
  const editor = new Editor(section);
  editor.find(".save").onclick = () => save(editor, name);
  repeat(0.4, () => showPicture(editor, name));
  return editor;
});

show(firstState);
repeat(1, async () => show(await (await ask("state")).json()), showLost);
repeat(20, showWeek, (error) =>
  document.getElementById("week").replaceChildren(element("p", { className: "quiet" }, error.message)));
