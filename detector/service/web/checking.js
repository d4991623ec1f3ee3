// Checking a line: its progress on the camera's card, and the dialog in which the owner counts.
// A tap, like a crossing of pedhog's, is [position, "in" or "out"].

const dialog = document.getElementById("check");
const part = (selector) => dialog.querySelector(selector);
const WAYS = { in: "In", out: "Out" };
const minutes = (seconds) => `${Math.floor(seconds / 60)}:${`${Math.floor(seconds % 60)}`.padStart(2, "0")}`;
const roughly = (seconds) => seconds > 5400 ? `${Math.round(seconds / 3600)} hours`
  : seconds > 90 ? `${Math.round(seconds / 60)} minutes` : `${Math.max(Math.round(seconds), 2)} seconds`;
let counting = null;  // the open check, its player, the taps so far and how much was watched
let deletedHere = null;

// A refusal stays beside the button until the next try.
function attempt(holder, task) {
  const note = holder.querySelector(".failure");
  tell(note, null);
  holder.ariaBusy = "true";
  return task().catch((error) => tell(note, sentence(error.message))).finally(() => { holder.ariaBusy = null; });
}

function mention(camera, text) {
  const note = cameraCards[lastState.cameras.findIndex((each) => each.name === camera)].querySelector(".failure");
  tell(note, text);
  setTimeout(() => tell(note, null), 60000);
}

function step(check, name, more) {
  if (name === "delete") deletedHere = check.id;
  return change("check", check.id, { step: name, ...more });
}

function showCheck(card, camera, check) {
  const panel = card.querySelector(".checking"), find = (selector) => panel.querySelector(selector);
  panel.hidden = !check;
  if (!check) return;
  const kept = `The footage is deleted in ${roughly(check.left)}.`, line = `“${check.line}”`;
  const ended = check.ended ? `The recording ended because ${check.ended}.` : "";
  let words = `There are ${roughly(check.seconds)} of ${line} for you to count. ${ended} ${kept}`;
  if (!check.seconds) words = `There is nothing to count at ${line}. ${ended || "Nothing has moved near it."}`;
  if (check.result) words = `${line} is checked. ${kept}`;
  if (check.recording) {
    const [seen, wanted] = check.recording;
    words = `Recording ${line}: about ${seen} of ${wanted} passers-by. ` +
      (camera.observed ? "You may leave, and count them later." : "It waits for the camera.");
    Object.assign(find("progress"), { max: wanted, value: seen });
  }
  tell(find("p"), words);
  find("progress").hidden = !check.recording;
  tell(find(".count"), check.recording ? "Stop and count" : check.result ? "See the result" : check.seconds ? "Count" : null);
  find(".count").disabled = !check.seconds;
  tell(find(".delete"), check.result ? "Delete the footage" : check.seconds || check.recording ? "Cancel" : "Close");
  find(".count").onclick = () => attempt(card, async () => {
    if (check.recording) await step(check, "stop");
    await openCheck(check);
  });
  find(".delete").onclick = () => {
    if (check.result || !check.seconds || confirm("Delete the footage without a result?")) attempt(card, () => step(check, "delete"));
  };
}

// The taps so far outlive a reload. A browser may refuse to keep them.
function remembered(check, work) {
  try {
    if (work) localStorage.setItem(`check of ${check.camera}`, JSON.stringify({ id: check.id, ...work }));
    const kept = JSON.parse(localStorage.getItem(`check of ${check.camera}`));
    return kept?.id === check.id ? kept : null;
  } catch {
    return null;
  }
}

async function openCheck(check) {
  const footage = await (await ask(`footage/${check.id}`)).json();
  const failed = (error) => tell(part(".failure"), error.message);
  const player = new Player(part("canvas"), check.id, footage, () => counting?.player === player && showCounting(), failed);
  counting = { taps: [], watched: 0, ...remembered(check), check, player, amended: [] };
  part("h2").textContent = `Check “${check.line}”`;
  tell(part(".failure"), null);
  player.speed = +part("select").value;
  dialog.showModal();
  await player.play(check.result ? 0 : counting.watched, 0);
  if (!counting) return;
  const isRightwards = Math.abs(Math.cos(player.angle)) > 0.7 ? Math.cos(player.angle) > 0 : Math.sin(player.angle) > 0;
  part(".taps").classList.toggle("swapped", isRightwards);
  part(".taps").style.setProperty("--angle", `${player.angle}rad`);
  showResult();
  part(check.result ? ".done" : ".play").focus({ preventScroll: true });
}

// Another tab may have finished a check or deleted it, and a restart ends them all.
function showChecks(checks, earlier) {
  for (const { id, camera, result } of earlier) {
    const isLost = !result && id !== deletedHere && checks.every((check) => check.id !== id);
    if (isLost) mention(camera, "The check has ended without a result, and its footage was deleted.");
  }
  if (!counting) return;
  const before = counting.check, check = checks.find((each) => each.id === before.id);
  if (!check) return dialog.close();
  counting.check = check;
  if (JSON.stringify(check.result) === JSON.stringify(before.result)) return;
  counting.player.pause();
  showResult();
}

function showCounting() {
  const { player, check } = counting, result = check.result, isAtEnd = player.position >= player.length;
  const taps = result?.taps ?? counting.taps;
  counting.watched = Math.max(counting.watched, player.position);
  if (!result) remembered(check, { taps, watched: counting.watched });
  part(".counting").hidden = !!result;
  part(".result").hidden = !result;
  const recent = (marks, who) => marks.filter(([at]) => at <= player.position && player.position < at + 1)
    .map(([, way]) => element("b", { className: way }, `${who}${WAYS[way]}`));
  part(".recent").replaceChildren(...recent(taps, result ? "You: " : ""), ...recent(result?.counted ?? [], "pedhog: "));
  part(".later").hidden = !(player.isAtCut && player.playing);
  part(".time").textContent = `${player.shots[player.index][1]} · ${minutes(player.position)} of ${minutes(player.length)}`;
  Object.assign(part("progress"), { max: player.length, value: player.position });
  for (const way in WAYS) tell(part(`.taps .${way} output`), `${taps.filter((tap) => tap[1] === way).length}`);
  tell(part(".play"), player.playing ? "Pause" : "Play");
  part(".play").disabled = isAtEnd;
  part(".play").classList.toggle("primary", !player.playing && !isAtEnd);
  part(".undo").disabled = !taps.length;
  const isWhole = counting.watched >= player.length;
  tell(part(".compare"), isWhole ? "See the result" : "Finish here");
  part(".compare").classList.toggle("primary", isWhole);
  part(".compare").disabled = !counting.watched;
}

function showResult() {
  const { player, check } = counting, result = check.result;
  showCounting();
  if (!result) return;
  dialog.querySelectorAll("td").forEach((cell, index) => { cell.textContent = figure(result.counts[index]); });
  tell(part(".accuracy"), result.sentence ? sentence(result.sentence) : "Nobody crossed, so there is no result.");
  part(".meaning").hidden = !result.sentence;
  const row = (mark, words, amended) => {
    const watch = element("button", { onclick: () => player.play(mark[0] - 3, mark[0] + 2) }, "Watch");
    const amend = element("button", {}, "My mistake");
    amend.onclick = (event) => {
      ignoreSecondClick(event);
      counting.amended.push(result.taps);
      compare(amended, result.watched);
    };
    return [mark[0], element("li", {}, element("span", {}, `${player.shots[player.indexOf(mark[0])][1]} ${words}`), watch, amend)];
  };
  const without = (mark) => result.taps.toSpliced(result.taps.findIndex((tap) => `${tap}` === `${mark}`), 1);
  const rows = [
    ...result.missed.map((mark) => row(mark, `${WAYS[mark[1]]}, which only you counted`, without(mark))),
    ...result.extra.map((mark) => row(mark, `${WAYS[mark[1]]}, which only pedhog counted`, [...result.taps, mark])),
  ];
  tell(part("h3"), rows.length ? `${rows.length} ${rows.length === 1 ? "disagreement" : "disagreements"}` : null);
  part("ul").replaceChildren(...rows.sort((one, other) => one[0] - other[0]).map((each) => each[1]));
  part(".unamend").hidden = !counting.amended.length;
}

function compare(taps, watched) {
  return attempt(dialog, () => step(counting.check, "compare", { taps, watched }));
}

function tap(way) {
  counting.taps.push([+counting.player.position.toFixed(2), way]);
  showCounting();
}

for (const way in WAYS) {
  const button = part(`.taps .${way}`);
  // At the touch itself, so that two thumbs can tap at once. A click without a count is a key's.
  button.onpointerdown = (event) => event.button || tap(way);
  button.onclick = (event) => event.detail || tap(way);
}
part(".play").onclick = () => {
  tell(part(".failure"), null);
  counting.player.playing ? counting.player.pause() : counting.player.play();
};
part(".undo").onclick = () => counting.player.play(counting.taps.pop()[0] + 0.01, 0);
part(".back").onclick = () => counting.player.play(counting.player.position - 3);
part("select").onchange = (event) => { counting.player.speed = +event.target.value; };
part(".compare").onclick = () => {
  const { player, taps, watched } = counting;
  player.pause();
  if (watched >= player.length || confirm("Finish with what you have watched so far?")) compare(taps, watched);
};
part(".unamend").onclick = () => compare(counting.amended.pop(), counting.check.result.watched);
part(".done").onclick = () => attempt(dialog, () => step(counting.check, "delete"));
part(".close").onclick = () => dialog.close();
dialog.onclose = () => {
  const player = counting?.player;
  counting = null;
  player?.pause();
  part("canvas").width = part("canvas").width;  // which wipes it
};
document.addEventListener("visibilitychange", () => counting?.player.pause());
// Another tab counts on, and this one would overwrite its taps.
addEventListener("storage", (event) => {
  if (event.key !== `check of ${counting?.check.camera}`) return;
  mention(counting.check.camera, "The count goes on in another tab.");
  dialog.close();
});
addEventListener("resize", () => counting?.player.shown && counting.player.draw());
addEventListener("keydown", (event) => {
  if (!counting || counting.check.result || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase(), way = { i: "in", o: "out" }[key];
  const button = { " ": ".play", u: ".undo", backspace: ".undo", b: ".back" }[key];
  if (!way && !button) return;
  event.preventDefault();
  if (!event.repeat) way ? tap(way) : part(button).click();
});
// Or the space bar would also press whichever button has the focus.
addEventListener("keyup", (event) => counting && !counting.check.result && event.key === " " && event.preventDefault());
