"""A folder of the stream's own messages, one on each line, which every command reads."""

from dataclasses import dataclass, field
from datetime import datetime
from io import BufferedWriter
from pathlib import Path

import msgspec

from cascadence.base.errors import InputError
from cascadence.base.files import replacing, writing_errors

VERSION = 1

_MANIFEST = ".recording.json"
_PATTERN = "jetstream-[0-9][0-9][0-9][0-9][0-9][0-9].jsonl"
_FILE_BYTES = 100_000_000


@dataclass(frozen=True)
class Gap:
    """A stretch of the stream that was asked for, and that the server no longer had."""

    start: datetime
    end: datetime

    def __str__(self) -> str:
        return f"Gap: no events from {self.start:%Y-%m-%d %X} to {self.end:%Y-%m-%d %X} UTC."


@dataclass(frozen=True)
class _Manifest:
    version: int
    gaps: list[Gap] = field(default_factory=list)


def recorded_gaps(folder: Path) -> list[Gap]:
    path = folder / _MANIFEST
    if not path.is_file():
        return []
    try:
        manifest = msgspec.json.decode(path.read_bytes(), type=_Manifest)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Delete it to go on without.") from None
    if manifest.version > VERSION:
        raise InputError(f"A later release of Cascadence recorded {folder}. Upgrade to use it.")
    return manifest.gaps


class Recording:
    """Each run starts a new file, so nothing is ever added to a line that a crash cut short."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with writing_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self.earlier_files = sorted(folder.glob(_PATTERN))
        self.written = 0
        self._number = int(self.earlier_files[-1].stem[-6:]) if self.earlier_files else 0
        self._gaps = recorded_gaps(folder)
        self._lines: list[bytes] = []
        self._file: BufferedWriter | None = None
        self._write_manifest()

    def add(self, message: bytes) -> None:
        # In JSON, a line break can only be white space.
        self._lines.append(message.strip().replace(b"\n", b" ").replace(b"\r", b" "))
        if len(self._lines) >= 1000:
            self.flush()

    def note(self, gap: Gap) -> None:
        self._gaps.append(gap)
        self._write_manifest()

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        if not lines:
            return
        with writing_errors(self.folder):
            if self._file is None:
                self._number += 1
                self._file = (self.folder / f"jetstream-{self._number:06}.jsonl").open("xb")
            self._file.write(b"\n".join([*lines, b""]))
            self._file.flush()
            self.written += len(lines)
            if self._file.tell() >= _FILE_BYTES:
                self.close()

    def close(self) -> None:
        self.flush()
        if self._file:
            self._file.close()
            self._file = None

    def _write_manifest(self) -> None:
        with replacing(self.folder / _MANIFEST) as draft:
            draft.write_bytes(msgspec.json.encode(_Manifest(VERSION, self._gaps)))
