"""A collection's finished requests and its spending, kept on disk so that it can resume."""

import sqlite3
import time
from pathlib import Path
from threading import Lock
from typing import Any

from cascadence.base.errors import OutputError
from cascadence.base.files import writing_errors

NAME = ".collection.sqlite"
VERSION = 1

# The exclusive lock keeps a second run out, which would otherwise spend the same budget again.
_OPENING = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, status, body, time);
COMMIT;
"""


class Journal:
    """Holds the paths of requests and the bodies of replies, and never a header."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = Lock()
        with writing_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            self._base = sqlite3.connect(
                folder / NAME, timeout=0, isolation_level=None, check_same_thread=False
            )
            self._base.executescript(_OPENING)
        except sqlite3.Error as error:
            raise self._unusable(error) from None
        if (self.fact("version") or VERSION) > VERSION:
            self.close()
            raise OutputError(f"A later release of Cascadence wrote {folder}. Upgrade to go on.")
        self.record("version", VERSION)

    def _run(self, statement: str, *values: object) -> Any:
        try:
            with self._lock:
                return self._base.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise self._unusable(error) from None

    def _unusable(self, error: sqlite3.Error) -> OutputError:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return OutputError(f"Another run is collecting into {self.folder}. Let it finish.")
        return OutputError(f"Cannot use {self.folder / NAME}: {error}. Choose another folder.")

    def fact(self, name: str) -> Any:
        row = self._run("SELECT value FROM facts WHERE name = ?", name)
        return row and row[0]

    def record(self, name: str, value: object) -> None:
        self._run("REPLACE INTO facts VALUES (?, ?)", name, value)

    def claim(self, post: str) -> None:
        """Make this the post's folder, unless it is another's."""
        owner = self.fact("post")
        if owner not in (None, post):
            raise OutputError(
                f"{self.folder} holds the collection of another post, {owner}. Give each post its "
                "own folder; commands read several at once."
            )
        self.record("post", post)

    def reply(self, request: str) -> tuple[int, bytes] | None:
        row = self._run("SELECT status, body FROM replies WHERE request = ?", request)
        return (row[0], row[1]) if row else None

    def save(self, request: str, status: int, body: bytes) -> None:
        self._run("REPLACE INTO replies VALUES (?, ?, ?, ?)", request, status, body, time.time())

    def first_saved(self) -> float | None:
        """When the oldest reply came, in Unix seconds."""
        first: float | None = self._run("SELECT min(time) FROM replies")[0]
        return first

    def forget_replies(self) -> None:
        self._run("DELETE FROM replies")
        self._run("VACUUM")

    def close(self) -> None:
        self._base.close()
