import sys
from types import SimpleNamespace

import pytest

from detector import hiding
from detector.cli.main import run


@pytest.fixture(autouse=True)
def _no_secrets_of_other_tests():
    hiding.known.clear()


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
