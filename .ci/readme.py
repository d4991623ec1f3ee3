"""Run every command of the README as it is typed, in order, with `.venv` activated."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.request import urlopen

EXAMPLE_ADDRESS = "192.0.2."  # reserved for documentation: nothing answers there


def commands(text: str) -> Iterator[list[str]]:
    """Each line of a shell block, each block of Python, and each demo that a sentence offers."""
    pattern = r"(?s)```(\w*)\n(.*?)```|`(pedhog demo[^`]*)`"
    for language, code, offered in re.findall(pattern, text):
        if language == "python":
            yield ["python", "-P", "-c", code]
        elif language in ("sh", "bash") or offered:
            for line in (code or offered.replace("\n", " ")).replace("\\\n", "").splitlines():
                if line.strip() and EXAMPLE_ADDRESS not in line:
                    yield ["bash", "-c", line]


def visit(command: list[str]) -> None:
    """Start a service, fetch the page that it names, and stop it once a camera is counting."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            pages = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in service.stderr)
            page = next(filter(None, pages))[0]
            assert b"</html>" in urlopen(page, timeout=60).read()
            wait_until_healthy(page)
        finally:
            service.send_signal(signal.SIGTERM)
            print(service.stderr.read())
    assert service.returncode == 0


def wait_until_healthy(page: str) -> None:
    for _ in range(180):
        try:
            return urlopen(page + "healthz", timeout=60).close()
        except OSError as error:
            failure = error
            time.sleep(1)
    raise failure


if __name__ == "__main__":
    os.environ["PATH"] = f"{Path('.venv/bin').absolute()}:{os.environ['PATH']}"
    for command in commands(Path("README.md").read_text("utf-8")):
        print(f"$ {command[-1]}", flush=True)
        if re.match(r"\S*pedhog (serve|demo .*--serve)\b", command[-1]):
            visit(command)
        else:
            subprocess.run(command, check=True)
