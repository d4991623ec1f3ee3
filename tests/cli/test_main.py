import errno
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from typer.main import get_command

from detector.cli.console import say
from detector.cli.main import COMMANDS, app_of


@pytest.mark.parametrize("command", COMMANDS)
def test_an_option_that_takes_one_value_is_refused_twice(pedhog, command):
    for option in get_command(app_of([command])).commands[command].params:
        if (name := option.opts[0]).startswith("--") and not (option.is_flag or option.multiple):
            result = pedhog(command, name, "1", f"{name}=2")
            assert (result.status, f"{name} takes one value" in result.err) == (2, True)


def test_lists_and_flags_may_be_repeated(pedhog):
    result = pedhog("evaluate", "--model=a", "--model=b", "--json", "--json")
    assert "give --data" in result.err


def test_a_message_to_a_full_disk_does_not_end_the_work(monkeypatch):
    write = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    monkeypatch.setattr(sys, "stderr", Mock(write=write))
    say("the store cannot be written")
    write.assert_called_once()


@pytest.mark.parametrize(("code", "status"), [(errno.EPIPE, 0), (errno.ENOSPC, 1)])
def test_a_closed_pipe_or_a_full_disk_gives_no_traceback(pedhog, monkeypatch, code, status):
    with Path("stdout").open("w") as file:
        write = Mock(side_effect=OSError(code, "No space left on device"))
        monkeypatch.setattr(sys, "stdout", Mock(write=write, encoding="", fileno=file.fileno))
        result = pedhog("info")
    assert (result.status, "No space left" in result.err) == (status, bool(status))
