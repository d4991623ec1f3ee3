// Keeps the page current. Every name goes in as text.

let lastState = firstState, changesMade = 0;

async function change(what, name, body) {
  const state = await (await ask(`${what}/${encodeURIComponent(name)}`, body)).json();
  changesMade++;
  show(state);
}

// An answer that a change has overtaken is out of date.
async function refresh() {
  const before = changesMade, state = await (await ask("state")).json();
  if (before === changesMade) show(state);
}

function show(state) {
  const names = (each) => JSON.stringify([each.cameras, each.occupancy].map((all) => all.map((one) => one.name)));
  if (names(state) !== names(firstState)) return editors.some((each) => each.hasChanges()) || location.reload();
  showChecks(state.checks, lastState.checks);
  lastState = state;
  const broker = document.getElementById("broker");
  tell(document.getElementById("store"), state.store);
  part(".unstored").hidden = !state.store;
  tell(document.getElementById("clock"), state.clock);
  tell(broker, state.broker && `MQTT broker ${state.broker.address}: ${state.broker.trouble ?? "connected"}.`);
  broker.className = state.broker?.trouble ? "note" : "quiet";
  lost.hidden = true;
  showCameras(state.cameras, state.checks);
  state.occupancy.forEach((area, index) => showOccupancy(occupancyCards[index], area));
}

function showCameras(cameras, checks = []) {
  cameras.forEach((camera, index) => {
    const editor = editors[index];
    showCamera(cameraCards[index], camera, checks.find((check) => check.camera === camera.name));
    editor.section.classList.toggle("observed", !!camera.observed);
    tell(editor.find("h2 small"), camera.observed ? "now" : camera.size ? "its last picture" : "no picture yet");
    editor.show(camera);
  });
  showOverview(cameras);
}

// Without an answer nothing is known, and no old figure may pass for the present one.
function showLost(error) {
  lost.hidden = false;
  tell(lost.querySelector("span"), `${error.message} This page is out of date.`);
  lost.querySelector("button").hidden = !isLockedOut;
  showCameras(lastState.cameras.map(({ name, size, drawing, today }) => ({ name, size, drawing, today, observed: null })));
  lastState.occupancy.forEach((area, index) => showOccupancy(occupancyCards[index], { name: area.name }));
}

function isNearScreen(part) {
  const box = part.getBoundingClientRect();
  return !dialog.open && box.bottom > -innerHeight && box.top < 2 * innerHeight;
}

async function showPicture(image, name, query = "") {
  const picture = await (await ask(`picture/${encodeURIComponent(name)}${query}`)).blob();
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
    else if (editor.camera.check_lines) await change("answer", name, { answer: "lines" });
    editor.setEditing(false);
    showWeek();
  } catch (error) {
    tell(editor.find(".refusal"), `Not saved: ${error.message}`);
  }
  editor.section.ariaBusy = null;
}

// The bar that was being read, and the keyboard's focus, pass to the new charts.
async function showWeek() {
  const week = document.getElementById("week");
  const charts = await ask("week").then((response) => response.text(), (error) => {
    week.replaceChildren(element("p", { className: "quiet" }, error.message));
  });
  if (charts === undefined) return;
  const parts = () => [...week.querySelectorAll("[data-readable], [data-text]")];
  const before = parts().map((part) => [part.matches(".read"), part === document.activeElement]);
  week.innerHTML = charts;
  parts().forEach((part, index) => {
    const [wasRead, hadFocus] = before[index] ?? [];
    if (wasRead) part.click();
    if (hadFocus) part.focus({ preventScroll: true });
  });
}

const lost = document.getElementById("lost");
lost.querySelector("button").onclick = signIn;

const occupancyCards = [...document.querySelectorAll(".occupancy")];
occupancyCards.forEach((card, index) => {
  const input = card.querySelector("input"), note = card.querySelector(".unsaved");
  card.querySelector("form").onsubmit = (event) => {
    event.preventDefault();
    change("occupancy", firstState.occupancy[index].name, { people: input.valueAsNumber }).then(
      () => { input.value = ""; tell(note, null); },
      (error) => tell(note, `Not saved: ${error.message}`));
  };
});

const cameraCards = [...document.querySelectorAll(".summary")];
const editors = [...document.querySelectorAll(".camera")].map((section, index) => {
  const name = firstState.cameras[index].name, card = cameraCards[index];
  const editor = new Editor(section);
  editor.find(".save").onclick = () => save(editor, name);
  card.querySelector(".shapeless button").onclick = (event) => editor.begin("lines", event.detail === 0);
  repeat(0.4, async () => editor.size && isNearScreen(editor.view) && showPicture(editor.find("img"), name));
  for (const button of card.querySelectorAll("[data-answer]")) {
    button.onclick = () => attempt(card, () => change("answer", name, { answer: button.dataset.answer }));
  }
  card.querySelector(".look").onclick = () => editor.size && editor.setEditing(true);
  for (const subject of ["question", "learned"]) {
    const holder = card.querySelector(`.${subject}`), image = holder.querySelector("img");
    // Each is fetched once when it comes into sight, so it holds still while the owner looks.
    repeat(0.5, async () => {
      if (holder.hidden || holder.open === false) image.removeAttribute("src");
      else if (!image.src) await showPicture(image, name, `?of=${subject}`);
    });
  }
  return editor;
});

show(firstState);
repeat(1, refresh, showLost);
repeat(20, showWeek);
