"""Draw the README's clip and weights.

python benchmarks/readme_pictures.py
"""

from pathlib import Path

from PIL import Image

from detector import Detector, plot_weights
from detector.media.frames import Selection
from detector.media.video import read_video
from detector.plots.overlay import draw_detections

ROOT = Path(__file__).parent.parent


def main() -> None:
    finder, frames = Detector(min_height=60), []
    for _, picture in read_video(ROOT / "datasets/sample/street.mp4", Selection()):
        drawn = Image.fromarray(draw_detections(picture.rgb, finder.detect(picture.rgb)))
        frames.append(drawn.crop((64, 100, 768, 560)).resize((528, 345), Image.Resampling.LANCZOS))
    palette = frames[0].quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    first.save(
        ROOT / "docs/images/street.gif", save_all=True, append_images=rest, duration=100, loop=0
    )
    plot_weights().savefig(ROOT / "docs/images/weights.png", dpi=80)


if __name__ == "__main__":
    main()
