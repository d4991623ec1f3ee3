"""Which format `pedhog detect` writes, and where."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from detector.errors import OptionError, PedhogError, cause
from detector.files.folders import IMAGE_ENDINGS
from detector.media.inputs import VIDEO_ENDINGS, Kind, Source
from detector.results.file import open_results
from detector.results.formats import FORMAT_BY_ENDING, FORMATS, Coco, Format


class ReaderGone(Exception):
    """The program reading our output has had enough, as `head` does."""


@dataclass(frozen=True)
class Output:
    format: Format
    path: Path | None
    growing: bool
    resume: bool

    def open(self) -> AbstractContextManager[Callable[[str], None]]:
        if self.path is None:
            return nullcontext(_write_stdout)
        return open_results(self.path, growing=self.growing, append=self.resume)


def choose_output(
    sources: Sequence[Source],
    name: str | None,
    path: Path | None,
    ids: Path | None,
    resume: bool,
    model: str,
) -> Output:
    if name is None and path is not None:
        name = FORMAT_BY_ENDING.get(path.suffix.lower(), "jsonl")
    name = name or ("table" if sys.stdout.isatty() else "jsonl")
    kinds = [source.kind for source in sources if source.kind is not Kind.FAILED]
    if resume and (name != "jsonl" or path is None):
        raise OptionError("--resume continues JSON lines, so it needs --out FILE.jsonl")
    if resume and Kind.LIVE in kinds:
        raise OptionError("--resume cannot continue a live source")
    if name == "mot" and len(kinds) > 1 and set(kinds) != {Kind.IMAGE}:
        raise OptionError("MOT output holds one sequence: give one video, one folder, or images")
    if ids and (name != "coco" or {Kind.VIDEO, Kind.LIVE} & set(kinds)):
        raise OptionError("--ids is for still images with --format coco")
    if path:
        _check_is_no_input(path, [model, ids or "", *(source.address for source in sources)])
    growing = name == "jsonl" or Kind.LIVE in kinds
    if ids:
        from detector.labels.coco import read_image_ids

        return Output(Coco(read_image_ids(ids)), path, growing, resume)
    return Output(FORMATS[name](), path, growing, resume)


def _check_is_no_input(path: Path, inputs: list[str | Path]) -> None:
    if path.suffix.lower() in IMAGE_ENDINGS | VIDEO_ENDINGS:
        raise OptionError(f"--out {path}: results are text; for pictures, use --draw DIR")
    if os.path.realpath(path) in {os.path.realpath(name) for name in inputs if name}:
        raise OptionError(f"--out {path} would overwrite an input")


def _write_stdout(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would report that failure as well.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise ReaderGone from error
        raise PedhogError(f"cannot write the results: {cause(error)}") from error
