"""The manual's examples run as typed, its links lead somewhere, and it names every option."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from detector.counting.site import Camera, read_site
from tests.io.media.videos import PHOTO
from tests.service.store.stores import shop
from tests.test_public_api import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
CARDS = sorted([*ROOT.glob("*s/README.md"), *ROOT.glob("models/*.md")])
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)
EXAMPLE_ADDRESS = "192.0.2."  # reserved for documentation: nothing answers there
NEVER_ENDS = "pedhog demo --serve"  # the tests of the service's page run it


def examples(page):
    """Each `pedhog` command and each block of Python, in order."""
    for language, code in re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            yield code
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("pedhog ") and EXAMPLE_ADDRESS not in line and line != NEVER_ENDS:
                yield shlex.split(line, comments=True)[1:]


def provide(text, run):
    """The demo's files, without the wait for its results."""
    shutil.copytree(PHOTO.parent, "pedhog-demo")
    if "pedhog-demo/signs" in text:
        assert run("demo", "--training-set").status == 0
    if NEVER_ENDS in text:
        shop(Path("pedhog-demo/counts.db"))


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


def test_the_site_files_are_valid(tmp_path, monkeypatch):
    texts = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    assert texts
    for text in texts:
        for name in re.findall(r"\$\{(\w+)\}", text):
            monkeypatch.setenv(name, "a secret")
        assert read_site(tmp_path / "site.toml", text).cameras


def test_every_option_and_every_key_of_a_camera_is_named():
    options = {each for line in COMMANDS.values() for each in line.split() if each[0] == "-"}
    defaults = {"--mirror", "--pictures"}
    assert options - defaults - set(re.findall(r"--[\w-]+", MANUAL)) == set()
    site = (ROOT / "docs/reference/site.md").read_text("utf-8")
    assert Camera.model_fields.keys() - set(re.findall(r"\w+", site)) == set()


@pytest.mark.parametrize("page", PAGES + CARDS, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!\w+://)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
