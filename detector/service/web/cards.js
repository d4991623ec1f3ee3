// The first screen: how each camera and each room is doing, and today's figures.

const figure = (value) => value?.toLocaleString("en") ?? "?";
const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}${/[.?!]$/.test(text) ? "" : "."}`;

// The mood is "good", "unsure" or "bad". It colours the state, and puts trouble first.
function showState(card, words, mood) {
  tell(card.querySelector(".state"), words);
  card.dataset.mood = mood;
}

function stateOf(camera) {
  if (camera.observed === null) return ["unknown", "bad"];
  if (!camera.observed) return ["not counting", "bad"];
  if (!camera.today.length) return ["needs a line", "unsure"];
  if (camera.doubt) return ["in doubt", "unsure"];
  if (camera.check_lines) return ["check the lines", "unsure"];
  return camera.trouble ? ["partly counting", "unsure"] : ["counting", "good"];
}

// Where the cards outgrow the screen, each camera's state also stands above them.
function showOverview(cameras) {
  const overview = document.getElementById("overview");
  overview.hidden = cameras.length < 2 || document.querySelector(".cards").offsetHeight < innerHeight - 100;
  cameras.forEach((camera, index) => {
    const link = overview.children[index], [words, mood] = stateOf(camera);
    tell(link.lastChild, words);
    link.dataset.mood = mood;
  });
}

function showCamera(card, camera, check) {
  const find = (selector) => card.querySelector(selector);
  showState(card, ...stateOf(camera));
  tell(find(".trouble"), sentence(camera.trouble));
  tell(find(".doubt"), camera.doubt && `${sentence(camera.doubt)} The counts are probably too low.`);
  tell(find(".learning"), camera.learning);
  find(".shapeless").hidden = camera.today.length > 0;
  find(".shapeless button").disabled = !camera.size;
  find(".question").hidden = !camera.question;
  find(".said-no").hidden = !camera.said_no;
  find(".moved").hidden = !camera.check_lines;
  find(".learned").hidden = !camera.learned;
  const today = find(".today"), key = JSON.stringify(camera.today.map((place) => [place.kind, place.name]));
  if (today.dataset.key !== key) today.replaceChildren(...camera.today.map((place) => tileOf(card, camera.name, place)));
  today.dataset.key = key;
  showCheck(card, camera, check);
  camera.today.forEach((place, index) => {
    const [figures, remark] = wordsFor(place, camera), tile = today.children[index];
    tell(tile.querySelector("dd"), figures);
    tell(tile.querySelector("dd.quiet"), [remark, place.checked].filter(Boolean).join(". "));
    for (const button of tile.querySelectorAll("button")) button.hidden = !!check || !(camera.observed && place.observed);
  });
}

// It is made once, so that a new count takes no button from under a finger.
function tileOf(card, camera, { kind, name }) {
  const onclick = () => attempt(card, () => change("record", camera, { line: name }));
  const title = "Records the next 50 or so passers-by, for you to count";
  return element("div", {},
    element("dt", {}, element("bdi", {}, name), ", today"),
    element("dd"),
    ...(kind === "line" ? [element("button", { onclick, title }, "Check this line")] : []),
    element("dd", { className: "quiet" }));
}

// The figures of a line or zone, and a remark on them.
function wordsFor(place, camera) {
  const isLine = place.kind === "line";
  const total = isLine
    ? `${figure(place.in)} in, ${figure(place.out)} out`
    : `${figure(place.visits)} ${place.visits === 1 ? "visit" : "visits"}`;
  const remark = place.doubtful && !camera.doubt ? "Part of today was in doubt or not observed" : null;
  if (camera.observed && place.observed) return [isLine ? total : `${total}, ${figure(place.now)} now`, remark];
  return ["unknown", (place.in || place.out || place.visits) ? `${total} while it counted` : null];
}

function showOccupancy(card, area) {
  const isKnown = Number.isFinite(area.people), isFull = isKnown && area.capacity && area.people >= area.capacity;
  if (isFull) showState(card, "full", "bad");
  else showState(card, isKnown && area.doubt ? "in doubt" : null, isKnown && !area.doubt ? "good" : "unsure");
  tell(card.querySelector("output"), isKnown ? figure(area.people) : "unknown");
  tell(card.querySelector(".unit"), isKnown ? (area.capacity ? `of ${figure(area.capacity)} inside` : "inside now") : null);
  const doubt = area.doubt && `${sentence(area.doubt)} Correct the figure if you know it.`;
  tell(card.querySelector(".note"), isKnown ? doubt : area.people === null ? "One of its lines is not being counted." : null);
}
