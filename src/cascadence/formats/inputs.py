"""From what the user names to batches."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from cascadence.base.errors import InputError, OutputError, SettingError
from cascadence.base.files import PathLike
from cascadence.base.progress import progress
from cascadence.base.threads import core_count, in_threads
from cascadence.formats.accounts import read_accounts
from cascadence.formats.faults import UnrecognisedError, UnrelatedError
from cascadence.formats.opening import Opened, list_files, open_file, reading_errors
from cascadence.formats.options import ReadOptions
from cascadence.formats.platforms.decoding import Decoded, decode
from cascadence.formats.platforms.harvest import Chunk
from cascadence.formats.platforms.workers import Workers
from cascadence.formats.records import note_faults, to_batch
from cascadence.formats.schema import Batch, Tally
from cascadence.formats.sorting import JSON_BYTES, Piece, pieces_of
from cascadence.formats.tables.containers import is_table, read_table
from cascadence.formats.tables.layouts import Header
from cascadence.formats.tables.reading import TableReader
from cascadence.formats.tables.rows import Rows
from cascadence.formats.weibo_links import link_weibo

__all__ = ["check_overwrite", "read_accounts", "read_batches", "read_follows"]

# More workers than this would wait for the one process that gathers their rows.
_MOST_WORKERS = 8
_BYTES_A_WORKER = 6_000_000
_WORTH_WORKERS = 24_000_000
_NO_DATA = (".md", ".rst", ".py", ".r", ".sh", ".ipynb", ".log", ".toml", ".yaml", ".yml", ".model")


def read_batches(inputs: Any, options: ReadOptions, batch_bytes: int) -> Iterator[Batch]:
    """Events, and whatever else lies among them, in batches of about ``batch_bytes``."""
    return _Reading(options, batch_bytes, for_follows=False).batches(inputs)


def read_follows(inputs: Any, options: ReadOptions, batch_bytes: int) -> Iterator[Batch]:
    """Follows, and the profiles that come with them. Posts in the same files are left out."""
    batches = _Reading(options, batch_bytes, for_follows=True).batches(inputs)
    return (replace(batch, events=None) for batch in batches)


def check_overwrite(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse an output that would replace a file which the same run reads data from."""
    if not Path(output).is_file():
        return
    for path, named in (file for source in inputs for file in list_files(source)):
        if path.samefile(output) and (named or _holds_data(path)):
            raise OutputError(
                f"Writing {output} would overwrite an input. Choose another name, outside the "
                "folders that are read."
            )


def _holds_data(path: Path) -> bool:
    """Whether a run would use the file, if it lay in a folder."""
    reading = _Reading(ReadOptions(), 1_000_000, for_follows=False)
    for opened in open_file(path, None):
        job = next(reading.file_jobs(opened, named=False), None)
        if not isinstance(job, Batch) or job.tally.formats:
            return True
    return False


def _is_result(piece: Piece) -> bool:
    return isinstance(piece, Rows) and Header(piece.name, piece.header, {}).is_result()


class _Reading:
    def __init__(self, options: ReadOptions, batch_bytes: int, for_follows: bool) -> None:
        self._options, self._size, self._for_follows = options, batch_bytes, for_follows
        self._tables = TableReader(options, batch_bytes, for_follows)
        self._workers = Workers()
        self._threads = min(core_count(), _MOST_WORKERS, max(1, batch_bytes // _BYTES_A_WORKER))
        self._chunks: list[Chunk] = []
        self._chunk_bytes = self._json_bytes = 0

    def batches(self, inputs: Any) -> Iterator[Batch]:
        sources = list(inputs) if isinstance(inputs, list | tuple | set | Iterator) else [inputs]
        total, found = Tally(), 0
        done = in_threads(self._decode, self._jobs(sources), self._threads)
        with closing(self._workers):
            for batch in link_weibo(self._with_faults(done)):
                if self._options.strict and batch.tally.skipped:
                    reason, places = next(iter(batch.tally.places.items()))
                    raise InputError(
                        f"Stopped at {places[0]} ({reason}). Mend or remove that record, or leave "
                        "out --strict to skip and count it."
                    )
                wanted = batch.follows if self._for_follows else batch.events
                found += 0 if wanted is None else wanted.height
                total += batch.tally
                yield batch
        # A table of follows with no rows is a sound answer: nobody follows anybody.
        if not found and not (self._for_follows and self._tables.headers and not total.skipped):
            raise self._nothing(sources, total)
        if self._tables.unused:
            ours = min(self._tables.unused)
            raise SettingError(
                f"--column {ours}={self._options.columns[ours]} names a column that no table has. "
                f"{(self._tables.headers or ['The input holds no table'])[0]}."
            )

    def _nothing(self, sources: list[Any], tally: Tally) -> InputError:
        names = [str(source) if not is_table(source) else "The table" for source in sources]
        held = [f"{what}: {count:,}" for what, count in (+tally.formats + tally.ignored).items()]
        held += [
            f"{reason}: {count:,}, first at {tally.places[reason][0]}"
            for reason, count in tally.skipped.items()
        ]
        wanted, remedy = "posts or reshares", "Give a file of posts; follows go with --follows."
        if self._for_follows:
            wanted = "follows"
            remedy = "Give a table of follower and followee, or the output of twarc2 following."
        return InputError(
            f"{', '.join(names[:3]) or 'The input'}{' and others' * (len(names) > 3)}: no {wanted} "
            f"could be read. Found: {'; '.join(held) or 'no rows'}. {remedy}"
        )

    def _jobs(self, sources: list[Any]) -> Iterator[Batch | list[Chunk]]:
        files = []
        for source in sources:
            if is_table(source):
                for rows in read_table(source, self._size):
                    yield from self._tables.add(rows)
            elif isinstance(source, str | os.PathLike):
                files += list_files(source)
            else:
                raise InputError(
                    f"Cannot read a value of type {type(source).__name__}. Give a path, or a "
                    "Polars, pandas or Arrow table."
                )
        sizes = [path.stat().st_size for path, _ in files]
        with progress("Reading", sum(sizes)) as advance:
            for (path, named), size in zip(files, sizes, strict=True):
                done = 0
                for opened in open_file(path, self._options.encoding):
                    for job in self.file_jobs(opened, named and opened.name == str(path)):
                        yield job
                        reached = opened.stream.tell() if opened.path else done
                        advance(reached - done)
                        done = reached
                advance(size - done)
        yield from self._tables.flush()
        if self._chunks:
            yield self._chunks

    def file_jobs(self, opened: Opened, named: bool) -> Iterator[Batch | list[Chunk]]:
        tally = Tally()
        refusals: list[UnrecognisedError] = []
        used = False
        try:
            with reading_errors(opened.name):
                for piece in pieces_of(opened, self._options, self._size):
                    # Inferred parents, saved beside the data, must not come back as recorded ones.
                    if not (named or used) and _is_result(piece):
                        raise UnrelatedError(f"{opened.name} is a result.")
                    try:
                        yield from self._take(piece)
                        used = True
                    except UnrecognisedError as error:
                        # A workbook's other sheets may still hold the table.
                        if not isinstance(piece, Rows) or piece.container != "workbook":
                            raise
                        refusals.append(error)
            if refusals and not used:
                raise refusals[0]
            tally.ignored["sheets that hold no posts"] += len(refusals)
        except UnrecognisedError as error:
            if named or used:
                raise
            name = Path(opened.name.lower())
            is_note = name.suffix in _NO_DATA or name.name.startswith(("readme", "licen"))
            if is_note or isinstance(error, UnrelatedError) or b'"cascadence' in opened.head[:200]:
                tally.ignored["files that hold no data"] += 1
            else:
                tally.skip("a file in no known format", [str(error).rstrip(".")])
        if opened.cut_short:
            tally.skip("the compressed file ends too early", [opened.name])
        if +tally.ignored or tally.skipped:
            yield Batch(tally=tally)

    def _take(self, piece: Piece) -> Iterator[Batch | list[Chunk]]:
        if isinstance(piece, Batch):
            yield piece
        elif isinstance(piece, Rows):
            yield from self._tables.add(piece)
        else:
            self._chunks.append(piece)
            self._chunk_bytes += len(piece.content)
            self._json_bytes += len(piece.content)
            if self._chunk_bytes >= min(self._size, JSON_BYTES) // 2:
                job, self._chunks, self._chunk_bytes = self._chunks, [], 0
                yield job

    def _decode(self, job: Batch | list[Chunk]) -> tuple[Batch, list[Chunk], Decoded]:
        if isinstance(job, Batch):
            return job, [], Decoded()
        worthwhile = self._threads > 1 and self._json_bytes >= _WORTH_WORKERS
        with reading_errors(job[0].name):
            decoded = (self._workers.decode if worthwhile else decode)(
                job, self._options.fold_quotes
            )
        return to_batch(job, decoded, self._options), job, decoded

    @staticmethod
    def _with_faults(done: Iterable[tuple[Batch, list[Chunk], Decoded]]) -> Iterator[Batch]:
        lines_read: Counter[str] = Counter()
        for batch, chunks, decoded in done:
            note_faults(chunks, decoded, lines_read, batch.tally)
            yield batch
