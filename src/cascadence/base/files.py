"""Writing files whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cascadence.base.errors import OutputError

PathLike = str | os.PathLike[str]


@contextmanager
def writing_errors(target: PathLike) -> Iterator[None]:
    """Turn the system's refusal to write, such as a full disk, into a message."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write {target}: {error.strerror or error}. "
            "Choose a folder that exists, may be written to and has free space."
        ) from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a draft file to write, which takes the place of ``path`` only if the block succeeds."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    with writing_errors(path):
        if target.exists() and not target.is_file():
            raise OutputError(f"Cannot write {path}: it is not a plain file. Give a file name.")
        draft.touch()
        try:
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def filling(folder: PathLike) -> Iterator[Path]:
    """Give a draft folder, whose files move into ``folder`` only if the block succeeds."""
    target = Path(folder).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    with writing_errors(folder):
        draft.mkdir(parents=True)
        try:
            yield draft
            target.mkdir(exist_ok=True)
            for file in draft.iterdir():
                file.replace(target / file.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
