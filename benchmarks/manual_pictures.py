"""Draw the pictures of the README and the guides from the demo's files. It needs Chromium.

python benchmarks/manual_pictures.py
"""

import contextlib
import io
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

import detector
from detector.base.shapes import Shapes
from detector.cli.demo import LINE, SITE
from detector.counting.counter import SourceCounter
from detector.counting.overlay import TrackPainter

ROOT = Path(__file__).resolve().parent.parent
IMAGES = ROOT / "docs/images"
PEDHOG = Path(sys.executable).with_name("pedhog")
PHOTO, CLIP, SIGNS = "pedhog-demo/street.jpg", "pedhog-demo/street.mp4", "pedhog-demo/signs"
CROP = (64, 100, 768, 560)


def pedhog(arguments: str) -> None:
    subprocess.run([PEDHOG, *arguments.split()], check=True)


def save(picture: Image.Image, name: str) -> None:
    """A photo as JPEG, and a drawing as PNG with a palette, which keeps both small."""
    picture = picture.convert("RGB")
    if name.endswith(".png"):
        picture = picture.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    picture.save(IMAGES / name, quality=80, optimize=True)


def save_figure(figure: Figure, name: str, width: int) -> None:
    figure.savefig(drawn := io.BytesIO(), dpi=width / figure.get_figwidth())
    save(Image.open(drawn), name)


def save_page(page: Page, name: str, first: str, last: str) -> None:
    """From the top of one element to the bottom of another."""
    top, bottom = (page.locator(each).first.bounding_box() for each in (first, last))
    height = bottom["y"] + bottom["height"] - top["y"]
    clip = {"x": 0, "y": top["y"] - 8, "width": page.viewport_size["width"], "height": height + 16}
    save(Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True))), name)


def tracked_clip() -> None:
    counter, frames = SourceCounter("street", Shapes.parse(LINE, ())), []
    painter = TrackPainter()
    for frame in detector.track(CLIP):
        counter.add(frame.record())
        drawn = painter.with_counts(counter)(frame)
        frames.append(
            Image.fromarray(drawn).crop(CROP).resize((480, 314), Image.Resampling.LANCZOS)
        )
    palette = frames[-1].quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    durations = [100] * len(rest) + [1000]
    first.save(IMAGES / "street.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def detections() -> None:
    pedhog(f"detect {PHOTO} --draw drawn")
    save(Image.open("drawn/street.jpg"), "detect.jpg")
    script = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/guides/opencv.md").read_text())
    exec(script[1], names := {})
    save(Image.fromarray(names["frame"][..., ::-1]).resize((768, 576)), "opencv.jpg")


def weights() -> None:
    save_figure(detector.plot_weights(), "weights.png", 1400)
    signs = detector.train(pos=f"{SIGNS}/pos", neg=f"{SIGNS}/neg", label="sign")
    save_figure(detector.plot_weights(signs), "sign-weights.png", 1400)
    missed = detector.explain(PHOTO, box=(191, 158, 220, 230), min_height=120)
    save_figure(missed, "missed.png", 1000)


def reports(page: Page) -> None:
    pedhog(f"train --data {SIGNS} --out signs.npz --report signs.html")
    page.goto(Path("signs.html").absolute().as_uri())
    save_page(page, "train.png", "h1", "img")
    pedhog(f"track {CLIP} --line {LINE} --report street.html")
    page.goto(Path("street.html").absolute().as_uri())
    save_page(page, "count.jpg", "h1", ".people")


def check(page: Page) -> None:
    page.get_by_text("Check this line").click()
    expect(page.locator(".checking")).to_contain_text("about 4 of", timeout=60_000)
    page.get_by_text("Stop and count").click()
    page.set_viewport_size({"width": 900, "height": 700})
    page.wait_for_selector(".play:focus")
    page.evaluate("counting.player.play(1.5, 1.5)")
    page.keyboard.press("i")
    save(Image.open(io.BytesIO(page.locator("#check").screenshot())), "check.jpg")


def service(page: Page) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    Path("pedhog-demo/site.toml").write_text(SITE.replace("8750", port))
    command = [PEDHOG, "serve", "pedhog-demo/site.toml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as served:
        try:
            next(line for line in served.stderr if f":{port}/" in line)
            page.goto(f"http://127.0.0.1:{port}/")
            expect(page.locator(".occupancy output")).to_have_text("3", timeout=300_000)
            save_page(page, "serve.jpg", "h1", ".camera")
            check(page)
        finally:
            served.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "datasets/sample", "pedhog-demo")
        pedhog("demo --training-set")
        tracked_clip()
        detections()
        weights()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            reports(browser.new_page(viewport={"width": 800, "height": 700}))
            service(browser.new_page(viewport={"width": 800, "height": 700}))
