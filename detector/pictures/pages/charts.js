// Reads a chart's bars and cells aloud and on screen. It listens on the document, so that a page
// may replace its charts.
{
  const read = mark => {
    const figure = mark.closest("figure");
    figure.querySelector(".read")?.classList.remove("read");
    mark.classList.add("read");
    figure.querySelector("output").textContent = mark.dataset.text ?? mark.dataset.time;
  };
  for (const kind of ["pointerover", "click"]) {
    document.addEventListener(kind, ({target}) => {
      const mark = target.closest?.("[data-readable] :is([data-text], [data-time])");
      if (mark) read(mark);
    });
  }
  document.addEventListener("keydown", event => {
    const chart = event.target.closest?.("[data-readable]");
    if (!chart || event.altKey || event.ctrlKey || event.metaKey) return;
    // Between a strip's marks lie its seconds, at which only Shift stops.
    const stops = event.shiftKey || !chart.querySelector("[data-text]") ? "[data-time]" : ".read";
    const marks = [...chart.querySelectorAll(`[data-text], ${stops}`)];
    const at = marks.findIndex(mark => mark.classList.contains("read"));
    const table = chart.querySelector("table");
    const row = table && at >= 0 ? marks[at].parentElement.querySelectorAll("[data-text]").length : 1;
    const isTurned = table && getComputedStyle(table).writingMode !== "horizontal-tb";
    const [across, down] = isTurned ? [row, 1] : [1, row];
    const next = {
      ArrowLeft: at - across, ArrowRight: at + across, ArrowUp: at - down, ArrowDown: at + down,
      Home: 0, End: marks.length - 1,
    }[event.key];
    if (next === undefined || !marks.length) return;
    event.preventDefault();
    const mark = marks[next] ?? marks[Math.max(at, 0)];
    read(mark);
    mark.scrollIntoView({block: "nearest", inline: "nearest"});
  });
}
