import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from detector.base import hiding
from detector.cli.main import run


@pytest.fixture(autouse=True)
def _no_secrets_of_other_tests():
    hiding.known.clear()


CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture
def pedhog(tmp_path, monkeypatch, capsys):
    """The command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["pedhog", *map(str, arguments)])
        with pytest.raises(SystemExit) as raised:
            run()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=raised.value.code or 0, out=out, err=err)

    return call


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error, fetch nothing and fit the screen's width."""
    troubles, pages = [], []

    def open_page(path, width=1200):
        page = browser.new_page(viewport={"width": width, "height": 850}, has_touch=width < 600)
        pages.append(page)
        page.set_default_timeout(15_000)
        own = Path(path).absolute().as_uri(), "data:"
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(own) or troubles.append(sent.url))
        page.goto(own[0])
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not troubles
