"""Opens a file or standard input as a stream of rows, by what it contains rather than by its name."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, cast

import chardet

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.tables.blocks import Block, OpenTable
from cauchynet.tables.delimited import open_delimited
from cauchynet.tables.options import TableOptions

DETECTED_BYTES = 1 << 24
# A table has too few words to tell other code pages apart: with them allowed, "°C" comes out as Chinese.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def source_name(source: str | Path) -> str:
    return "standard input" if str(source) == "-" else str(source)


@contextmanager
def open_table(source: str | Path, options: TableOptions) -> Iterator[OpenTable]:
    """Open a table for reading in bounded memory. `source` is a path, or "-" for standard input."""
    with ExitStack() as stack:
        with naming(source):
            stream = _open_by_content(_open_bytes(source, stack), options, stack)
        yield replace(stream, blocks=_named_blocks(stream.blocks, source))


def _open_bytes(source: str | Path, stack: ExitStack) -> BinaryIO:
    if str(source) == "-" and sys.stdin.isatty():
        raise CauchyNetError("nothing is piped in; give a file, or pipe a table to the command")
    try:
        file = sys.stdin.buffer if str(source) == "-" else stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
    except OSError as error:
        raise CauchyNetError(f"cannot be opened ({error.strerror})") from None
    with suppress(OSError):  # Either stream may have no descriptor.
        if _size_of(file) and os.path.sameopenfile(file.fileno(), sys.stdout.fileno()):
            raise CauchyNetError("the output is redirected into this input; choose another name")
    return file


def _size_of(file: BinaryIO) -> int:
    with suppress(OSError):
        status = os.fstat(file.fileno())
        return status.st_size if stat.S_ISREG(status.st_mode) else 0
    return 0


class _Replay(io.RawIOBase):
    """The bytes already looked at, then the rest of the file: a pipe cannot be wound back.

    Each call reads the file once, so that Python sees Ctrl-C even while a pipe has nothing more to give.
    """

    def __init__(self, start: bytes, rest: BinaryIO) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._rest.read1(len(buffer))  # type: ignore[attr-defined]
        buffer[: len(data)] = data
        return len(data)


def _read_start(file: BinaryIO) -> bytes:
    return io.BufferedReader(_Replay(b"", file), 1).read(DETECTED_BYTES)


def _open_by_content(file: BinaryIO, options: TableOptions, stack: ExitStack) -> OpenTable:
    size, start = _size_of(file), _read_start(file)
    if start.startswith(b"\x1f\x8b"):
        file = cast(BinaryIO, gzip.GzipFile(fileobj=_Replay(start, file)))
        size, start = 0, _read_start(file)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise CauchyNetError("this is an old .xls or a password-protected workbook; save it as .xlsx or CSV")
    if not start.startswith((b"PK\x03\x04", b"PAR1\x15")):
        stream = _open_text(start, file, options)
        stream.expected_rows = start.count(b"\n", 0, 1 << 18) * size // max(min(len(start), 1 << 18), 1)
        return stream
    if not size:  # Workbooks and Parquet are read from their ends.
        piped, file = _Replay(start, file), stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(piped, file)
    if start.startswith(b"PK"):
        from cauchynet.tables.workbook import open_workbook

        return open_workbook(file, options)
    from cauchynet.tables.parquet import open_parquet

    return open_parquet(file, options)


def _open_text(start: bytes, rest: BinaryIO, options: TableOptions) -> OpenTable:
    found = options.encoding or chardet.detect(start, max_bytes=DETECTED_BYTES, include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise CauchyNetError("this is not a text table, an .xlsx workbook or Parquet; if it is text, give --encoding")
    try:
        encoding = codecs.lookup(found).name
        file = io.BufferedReader(_Replay(start, rest), 1 << 20)
        text = io.TextIOWrapper(file, "utf-8-sig" if encoding in ("ascii", "utf-8") else encoding)
    except LookupError:
        raise CauchyNetError(f"--encoding {found}: no such text encoding; try one like cp1252 or cp932") from None
    stream = open_delimited(text, options)
    if not encoding.startswith(("ascii", "utf-8")):
        stream.notes.insert(0, f"{encoding} text")
    return stream


def _named_blocks(blocks: Iterator[Block], source: str | Path) -> Iterator[Block]:
    with naming(source):
        yield from blocks


@contextmanager
def naming(source: str | Path) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except CauchyNetError as error:
        raise CauchyNetError(f"{source_name(source)}: {error}") from None
    except UnicodeError as error:
        raise CauchyNetError(f"{source_name(source)}: {error}; give the file's encoding with --encoding") from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CauchyNetError(f"{source_name(source)}: the compressed file is damaged ({error})") from None
