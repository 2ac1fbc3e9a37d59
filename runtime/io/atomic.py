"""Writes that finish or leave everything as it was."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import CauchyNetError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike) -> None:
    """Refuse a path that cannot become a file. Call it before slow work, so that none is wasted."""
    path = Path(path)
    if path.is_dir():
        raise CauchyNetError(f"cannot write {path}: it is a folder; give a file name")
    if not path.parent.is_dir():
        raise CauchyNetError(f"cannot write {path}: the folder {path.parent} does not exist")


def refuse_overwrite(output: PathLike | None, *inputs: PathLike | None) -> None:
    """Refuse an output that is one of the inputs, under any name or link. The input "-" is standard input."""
    if output is None or not Path(output).is_file():
        return
    for source in inputs:
        with suppress(OSError):  # a missing input is reported by whoever reads it
            if source and os.path.samestat(
                Path(output).stat(), os.fstat(0) if str(source) == "-" else Path(source).stat()
            ):
                raise CauchyNetError(f"the output {output} would overwrite the input {source}; choose another name")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that replaces `path` only if the block succeeds."""
    check_output(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a device or a pipe is written to, never replaced
        return
    target = Path(path).resolve()
    temporary = target.with_name(f".{os.urandom(6).hex()}.partial{target.suffix}")
    try:
        # Made with the old file's permissions from the start, so that a private file stays private.
        temporary.touch(mode=(target.stat().st_mode & 0o777 | 0o600) if target.exists() else 0o666, exist_ok=False)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_files(folder: PathLike, files: Mapping[str, str | bytes]) -> None:
    """Write several files below `folder`. None appears until all are written; other files there are kept."""
    created: list[Path] = []
    try:
        with ExitStack() as stack:
            for name, content in files.items():
                path = Path(folder, name)
                for parent in reversed(path.parents):
                    if not parent.is_dir():
                        parent.mkdir()
                        created.append(parent)
                temporary = stack.enter_context(atomic_path(path))
                temporary.write_bytes(content.encode() if isinstance(content, str) else content)
    except BaseException:
        for parent in reversed(created):
            with suppress(OSError):
                parent.rmdir()
        raise
