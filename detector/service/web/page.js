// Keeps the page current. Every name goes in as text.

let lastState = firstState;

async function change(what, name, body) {
  show(await (await ask(`${what}/${encodeURIComponent(name)}`, body)).json());
}

function show(state) {
  const names = (each) => JSON.stringify([each.cameras, each.occupancy].map((all) => all.map((one) => one.name)));
  if (names(state) !== names(firstState)) return editors.some((each) => each.hasChanges()) || location.reload();
  lastState = state;
  const broker = document.getElementById("broker");
  tell(document.getElementById("store"), state.store);
  tell(document.getElementById("clock"), state.clock);
  tell(broker, state.broker && `MQTT broker ${state.broker.address}: ${state.broker.trouble ?? "connected"}.`);
  broker.className = state.broker?.trouble ? "note" : "quiet";
  lost.hidden = true;
  showCameras(state.cameras);
  state.occupancy.forEach((area, index) => showOccupancy(occupancyCards[index], area));
}

function showCameras(cameras) {
  cameras.forEach((camera, index) => {
    const editor = editors[index];
    showCamera(cameraCards[index], camera);
    editor.section.classList.toggle("observed", !!camera.observed);
    tell(editor.find("h2 small"), camera.observed ? "now" : camera.size ? "its last picture" : "no picture yet");
    editor.show(camera);
  });
}

// Without an answer nothing is known, and no old figure may pass for the present one.
function showLost(error) {
  lost.hidden = false;
  tell(lost.querySelector("span"), `${error.message} This page is out of date.`);
  lost.querySelector("button").hidden = !isLockedOut;
  showCameras(lastState.cameras.map((camera) => ({ ...camera, observed: null, trouble: null, doubt: null, learning: null })));
  lastState.occupancy.forEach((area, index) => showOccupancy(occupancyCards[index], { name: area.name }));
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
  const name = firstState.cameras[index].name;
  const editor = new Editor(section);
  editor.find(".save").onclick = () => save(editor, name);
  cameraCards[index].querySelector(".shapeless button").onclick = (event) => editor.begin("lines", event.detail === 0);
  repeat(0.4, () => showPicture(editor, name));
  return editor;
});

show(firstState);
repeat(1, async () => show(await (await ask("state")).json()), showLost);
repeat(20, showWeek);
