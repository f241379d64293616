"""From paths to streams of plain bytes: folders, globs, archives and compression."""

import bz2
import codecs
import glob
import gzip
import io
import json
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from cascadence.base.errors import InputError
from cascadence.base.files import PathLike
from cascadence.formats.faults import LONGEST_RECORD, check_expansion, too_long

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD_BYTES = 262_144

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": zstd.open,
}
_DAMAGE = (
    NotImplementedError,
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
)
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def list_files(source: PathLike) -> list[tuple[Path, bool]]:
    """The files that a name stands for, each with whether it was named itself."""
    path = Path(source).expanduser()
    with reading_errors(str(source)):
        if path.exists() and not path.is_dir():
            return [(path, True)]
        # Path.glob takes no absolute pattern.
        matches = [str(path)] if path.is_dir() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if not matches or not str(source):
        remedy = "Download it first" if "://" in str(source) else "Check its spelling and folder"
        raise InputError(f"There is no file or folder {source}. {remedy}.")
    files: list[Path] = []
    for match in matches:
        with reading_errors(match):
            files += _walk(Path(match), frozenset())
    return [(file, False) for file in sorted(set(files))]


def _walk(path: Path, above: frozenset[Path]) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:
        for inner in path.iterdir():
            if not _hidden(inner.name):
                yield from _walk(inner, above | {real})


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX", "_SUCCESS", "_metadata", "_common_metadata"))


@dataclass
class Opened:
    """One file, unpacked and, if it is text, in UTF-8 without a byte-order mark."""

    name: str
    stream: IO[bytes]
    head: bytes
    """The stream's first bytes, which are still to be read from it."""
    path: Path | None = None
    """Set if the stream is that file as it lies on disk."""
    cut_short: list[bool] = field(default_factory=list)
    """Not empty once a compressed stream has ended too early."""

    @property
    def is_columnar(self) -> bool:
        return self.head.startswith((b"PAR1", b"ARROW1"))

    @property
    def is_workbook(self) -> bool:
        """Archives are opened before this is asked, so a ZIP file here is a document."""
        return self.head.startswith((_ZIP, _OLD_OFFICE))

    def rest_of_line(self) -> bytes:
        line = self.stream.readline(LONGEST_RECORD)
        if len(line) == LONGEST_RECORD:
            raise too_long(self.name)
        return line

    def whole_lines(self, size: int) -> bytes:
        data = self.stream.read(size)
        return data if data.endswith(b"\n") else data + self.rest_of_line()


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._block = self._block or memoryview(next(filter(None, self._blocks), b""))
        count = min(len(buffer), len(self._block))
        buffer[:count], self._block = self._block[:count], self._block[count:]
        return count


def _joined(head: bytes, stream: IO[bytes]) -> Iterator[bytes]:
    yield head
    yield from iter(partial(stream.read, HEAD_BYTES), b"")


def _from_blocks(name: str, blocks: Iterator[bytes], cut_short: list[bool]) -> Opened:
    rest = io.BufferedReader(_Blocks(blocks))
    head = rest.read(HEAD_BYTES)
    return Opened(name, io.BufferedReader(_Blocks(_joined(head, rest))), head, None, cut_short)


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name} cannot be decoded: {error}. Name its encoding with --encoding."
        ) from None
    except _DAMAGE as error:
        raise InputError(
            f"Cannot read {name}: {getattr(error, 'strerror', None) or error}. "
            "Check that you may read it, and that it was copied whole."
        ) from None


def open_file(path: Path, encoding: str | None) -> Iterator[Opened]:
    """The file, or each file in a ZIP archive. Each is valid until the next is asked for."""
    name = str(path)
    with reading_errors(name), path.open("rb") as stream:
        if stream.seekable():
            opened = Opened(name, stream, stream.read(HEAD_BYTES), path)
            stream.seek(0)
        else:
            opened = _from_blocks(name, _joined(b"", stream), [])
        if opened.path and opened.head.startswith(_ZIP):
            yield from _open_archive(opened, encoding)
        else:
            yield _as_text(_unpacked(opened), encoding)


def _open_archive(whole: Opened, encoding: str | None) -> Iterator[Opened]:
    with zipfile.ZipFile(whole.stream) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        packed = Path(whole.name).stat().st_size
        check_expansion(whole.name, packed, sum(member.file_size for member in members))
        if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            whole.stream.seek(0)
            yield whole
            return
        for member in members:
            if any(map(_hidden, member.filename.split("/"))):
                continue
            name = f"{whole.name}/{member.filename}"
            try:
                stream = archive.open(member)
            except RuntimeError as error:
                raise InputError(f"Cannot read {name}: {error}. Unpack it first.") from None
            with stream:
                yield _as_text(_unpacked(_from_blocks(name, _joined(b"", stream), [])), encoding)


def _unpacked(opened: Opened) -> Opened:
    unpack = next((use for start, use in _UNPACKERS.items() if re.match(start, opened.head)), None)
    if unpack is None:
        return opened
    packed = 0

    def counted() -> Iterator[bytes]:
        nonlocal packed
        for block in iter(partial(opened.stream.read, 16_384), b""):
            packed += len(block)
            yield block

    def blocks() -> Iterator[bytes]:
        size = 0
        try:
            with unpack(io.BufferedReader(_Blocks(counted()))) as stream:
                for block in iter(partial(stream.read1, HEAD_BYTES), b""):
                    size += len(block)
                    check_expansion(opened.name, packed, size)
                    yield block
        except EOFError:
            opened.cut_short.append(True)

    return _from_blocks(opened.name, blocks(), opened.cut_short)


def _as_text(opened: Opened, encoding: str | None) -> Opened:
    if opened.is_columnar or opened.is_workbook:
        return opened
    marked = json.detect_encoding(opened.head)
    encoding = marked if marked in ("utf-8-sig", "utf-16", "utf-32") else encoding
    if encoding == "utf-8-sig":
        opened.stream.read(len(codecs.BOM_UTF8))
        opened.head = opened.head.removeprefix(codecs.BOM_UTF8)
    elif encoding:
        text = codecs.iterdecode(_joined(b"", opened.stream), encoding)
        opened = _from_blocks(opened.name, map(str.encode, text), opened.cut_short)
    if re.match(rb"[^\r\n]*+\r[^\r\n]", opened.head):
        blocks = (block.replace(b"\r", b"\n") for block in _joined(b"", opened.stream))
        opened = _from_blocks(opened.name, blocks, opened.cut_short)
    return opened
