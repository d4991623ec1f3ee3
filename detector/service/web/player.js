// Plays a check's footage on a canvas, with its line. A position is in seconds of the footage.

const AHEAD = 20;  // so many frames are fetched before they are due
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

class Player {
  // Each shot is [position, time of day, whether time was left out before it].
  constructor(canvas, id, { line, shots }, onChange, onFailure) {
    Object.assign(this, { canvas, id, line, shots, onChange, onFailure });
    this.index = 0;
    this.speed = 1;
    this.playing = null;
    this.fetched = new Map();
  }

  get position() { return this.shots[this.index][0]; }
  get length() { return this.shots.at(-1)[0]; }

  indexOf(position) {
    return Math.max(this.shots.findLastIndex((shot) => shot[0] <= position), 0);
  }

  // The way in, as an angle on the screen. A line that is drawn rightwards has it downwards.
  get angle() {
    const [[x0, y0], [x1, y1]] = this.line;
    return Math.atan2((x1 - x0) * this.canvas.width, (y0 - y1) * this.canvas.height);
  }

  picture(index) {
    for (const old of this.fetched.keys()) if (old < index || old >= index + AHEAD) this.fetched.delete(old);
    for (let next = index; next < Math.min(index + AHEAD, this.shots.length); next++) {
      if (this.fetched.has(next)) continue;
      const picture = ask(`footage/${this.id}/${next}`).then((response) => response.blob()).then(createImageBitmap);
      picture.catch(() => this.fetched.delete(next));
      this.fetched.set(next, picture);
    }
    return this.fetched.get(index);
  }

  // No frame is skipped: on a slow network it waits. With `to` before `from`, it shows one frame.
  async play(from = this.position, to = this.length) {
    const turn = this.playing = {}, first = this.indexOf(from), last = Math.max(this.indexOf(to), first);
    try {
      for (let index = first, due = 0; index <= last; index++) {
        const picture = await this.picture(index), [position, , isCut] = this.shots[index];
        if (index > first) due += 1000 * (position - this.position) / this.speed;
        await sleep((due = Math.max(due, performance.now())) - performance.now());
        if (turn !== this.playing) return;
        [this.index, this.shown, this.isAtCut] = [index, picture, isCut && index > first];
        this.draw();
        this.onChange();
        if (this.isAtCut) due += 500;
      }
    } catch (error) {
      if (turn === this.playing) this.onFailure(error);
    }
    if (turn === this.playing) this.pause();
  }

  pause() {
    this.playing = null;
    this.onChange();
  }

  draw() {
    const { canvas, shown } = this, pen = canvas.getContext("2d");
    canvas.style.setProperty("--shape", shown.width / shown.height);
    const [width, height] = [canvas.clientWidth, canvas.clientWidth * shown.height / shown.width];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.drawImage(shown, 0, 0, width, height);
    const ends = this.line.map(([x, y]) => [x * width, y * height]);
    const within = (point) => point.map((value, axis) => Math.min(Math.max(value, 16), [width, height][axis] - 16));
    const [x, y] = mean(ends.map(within)), [across, down] = [Math.cos(this.angle), Math.sin(this.angle)];
    Object.assign(pen, { shadowColor: "#000", shadowBlur: 3, lineWidth: 2, strokeStyle: "#00e5ff" });
    pen.stroke(new Path2D(`M${ends.join("L")}`));
    Object.assign(pen, { font: "bold 15px system-ui", textAlign: "center", textBaseline: "middle", lineWidth: 3, strokeStyle: "#000" });
    for (const [word, sign, colour] of [["In", 1, "#6cf"], ["Out", -1, "#fc5"]]) {
      const at = (out, along = 0) => [x + sign * out * across - along * down, y + sign * out * down + along * across];
      pen.fillStyle = colour;
      pen.fill(new Path2D(`M${at(4, 7)}L${at(16)}L${at(4, -7)}Z`));
      pen.strokeText(word, ...within(at(32)));
      pen.fillText(word, ...within(at(32)));
    }
  }
}
