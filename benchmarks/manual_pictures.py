"""Draw the README's clip and weights.

python benchmarks/readme_pictures.py
"""

from pathlib import Path

from PIL import Image

import detector
from detector.base.shapes import Shapes
from detector.cli.demo import LINE
from detector.counting.counter import SourceCounter
from detector.counting.overlay import TrackPainter

ROOT = Path(__file__).parent.parent
CROP = (64, 100, 768, 560)


def main() -> None:
    counter, frames = SourceCounter("street", Shapes.parse(LINE, ())), []
    painter = TrackPainter()
    for frame in detector.track(ROOT / "datasets/sample/street.mp4"):
        counter.add(frame.record())
        drawn = painter.with_counts(counter)(frame)
        frames.append(
            Image.fromarray(drawn).crop(CROP).resize((560, 366), Image.Resampling.LANCZOS)
        )
    palette = frames[-1].quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    durations = [100] * len(rest) + [1000]
    first.save(
        ROOT / "docs/images/street.gif",
        save_all=True,
        append_images=rest,
        duration=durations,
        loop=0,
    )
    detector.plot_weights().savefig(ROOT / "docs/images/weights.png", dpi=80)


if __name__ == "__main__":
    main()
