"""The manual's examples run as typed, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import detector
from tests.io.media.videos import PHOTO
from tests.service.store.stores import shop
from tests.training.scenes import crops, labelled, negatives

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE_ADDRESS = "192.0.2."  # reserved for documentation: nothing answers there


def examples(page):
    """Each `pedhog` command and each block of Python, in order."""
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            yield code
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("pedhog ") and EXAMPLE_ADDRESS not in line:
                yield shlex.split(line, comments=True)[1:]


def provide(text, run):
    """Small stand-ins for the files that a page takes its reader to have."""
    for folder in (".", "pedhog-demo") if "pedhog-demo/street" in text else (".",):
        Path(folder).mkdir(exist_ok=True)
        for sample in PHOTO.parent.glob("street.*"):
            shutil.copy(sample, folder)
    if "photos" in text:
        crops(Path("crops"), 4)
        negatives(Path("photos"), 2)
    if "PennFudanPed" in text:
        labels = labelled(Path("PennFudanPed"), 2).read_text()
        Path("labels.json").write_text(
            labels.replace('file_name": "', 'file_name": "PennFudanPed/')
        )
        run("detect", "PennFudanPed", "--out", "found.jsonl")
    if "pedhog report counts.db" in text:
        shop(Path("counts.db"))
    if "people.yml" in text:
        run("export", "dalal-triggs", "--to", "opencv", "--out", "people.yml")
    if 'np.load("signs.npz")' in text:
        detector.train(data=labelled(Path("signs"), 1), rounds=0, out="signs.npz")


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, pedhog):
    provide(page.read_text("utf-8"), pedhog)
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
        else:
            result = pedhog(*example)
            assert result.status == 0, (example, result.err)


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("*s/README.md"), *ROOT.glob("models/*.md")])
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!\w+://)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
