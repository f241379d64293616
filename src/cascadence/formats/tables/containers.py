"""Tables in Parquet, Arrow, workbooks, JSON and other libraries' frames, piece by piece."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Annotated, Any

import msgspec
import polars as pl

from cascadence.base.errors import InputError
from cascadence.base.units import to_moment
from cascadence.formats.faults import shown, too_deep
from cascadence.formats.opening import Opened
from cascadence.formats.platforms.decoding import BROKEN, parse
from cascadence.formats.schema import COLLECTED_KEY, FORMAT_KEY, FORMAT_VERSION, Tally
from cascadence.formats.tables.delimited import HEADER_WITHIN, find_header
from cascadence.formats.tables.rows import Rows, numbered

_SMALL_FILE = 1_000_000
_INT_64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_TYPES: dict[Any, tuple[Any, pl.DataType]] = {
    frozenset({int}): (_INT_64, pl.Int64()),
    frozenset({float}): (float, pl.Float64()),
    frozenset({int, float}): (float, pl.Float64()),
    frozenset({bool}): (bool, pl.Boolean()),
}


@contextmanager
def _polars_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{name} is damaged or unfinished: {str(error).splitlines()[0]}. "
            "Copy or export it again."
        ) from None


def read_columnar(opened: Opened, size: int) -> Iterator[Rows]:
    source: Any = opened.path or opened.stream.read()
    with _polars_errors(opened.name):
        if opened.head.startswith(b"ARROW1"):
            yield from _pieces(opened.name, "Arrow", pl.scan_ipc(source, glob=False), size)
            return
        metadata = pl.read_parquet_metadata(source if opened.path is None else opened.stream)
        if metadata.get(FORMAT_KEY, "1") not in map(str, range(1, FORMAT_VERSION + 1)):
            raise InputError(
                f"A later release of Cascadence wrote {opened.name}. Upgrade to read it."
            )
        table = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        small = opened.path is not None and opened.path.stat().st_size < _SMALL_FILE
        for rows in _pieces(opened.name, "Parquet", table.collect() if small else table, size):
            if COLLECTED_KEY in metadata:
                collected = to_moment(metadata[COLLECTED_KEY], f"{opened.name}'s {COLLECTED_KEY}")
                rows.tally.collected[collected] += rows.frame.height
            yield rows


def _pieces(
    name: str, container: str, table: pl.DataFrame | pl.LazyFrame, size: int
) -> Iterator[Rows]:
    head = table.head(1000)
    head = head.collect() if isinstance(head, pl.LazyFrame) else head
    header = tuple(head.columns)
    row_bytes = head.estimated_size() / max(head.height, 1) + 16 * head.width + 1
    count = max(1, int(size / row_bytes))
    lazy = isinstance(table, pl.LazyFrame)
    frames = table.collect_batches(chunk_size=count) if lazy else table.iter_slices(count)  # type: ignore[union-attr]
    done = 0
    for frame in frames if head.height else [head]:
        yield Rows(name, container, header, frame.clone(), numbered(name, "row", done + 1))
        done += frame.height


def is_table(source: Any) -> bool:
    return isinstance(source, pl.LazyFrame) or hasattr(source, "__arrow_c_stream__")


def read_table(source: Any, size: int) -> Iterator[Rows]:
    """A Polars, pandas or Arrow table."""
    if hasattr(source, "iloc"):
        header, frame = _from_pandas(source)
        for rows in _pieces("The table", "table", frame, size):
            yield Rows(rows.name, rows.container, header, rows.frame, rows.place)
    else:
        table = source if isinstance(source, pl.DataFrame | pl.LazyFrame) else pl.DataFrame(source)
        yield from _pieces("The table", "table", table, size)


def _from_pandas(table: Any) -> tuple[tuple[str, ...], pl.DataFrame]:
    if any(name is not None and name not in table.columns for name in table.index.names):
        table = table.reset_index()
    columns = []
    for at in range(table.shape[1]):
        column = table.iloc[:, at]
        try:
            columns.append(pl.Series(str(at), pl.from_pandas(column)))
        except (TypeError, ValueError, OverflowError, ImportError):
            # A pandas column may mix types, as numbers among text.
            cells = zip(column, column.isna(), strict=True)
            columns.append(
                pl.Series(str(at), [None if no else str(v) for v, no in cells], pl.String)
            )
    return tuple(map(str, table.columns)), pl.DataFrame(columns)


def sheet_rows(name: str, cells: pl.DataFrame, chosen: Mapping[str, str]) -> Rows:
    top = [[cell or "" for cell in row] for row in cells.head(HEADER_WITHIN).rows()]
    start, named = find_header(top, chosen)
    body = cells.slice(start + named)
    if not named:
        body = pl.DataFrame([column for column in body if column.null_count() < body.height])
    header = tuple(top[start]) if named else ("",) * body.width
    tally = Tally(ignored=+Counter({"lines above the table": start}))
    return Rows(name, "workbook", header, body, numbered(name, "row", start + named + 1), tally)


def json_rows(name: str, data: bytes, unit: str, first: int) -> Rows:
    """Lines of JSON objects. Nested objects become columns such as ``user.id``."""
    try:
        if (frame := _regular_json(data)) is not None:
            return Rows(name, "JSON", tuple(frame.columns), frame, numbered(name, unit, first))
        records, numbers, tally = [], [], Tally()
        for number, line in enumerate(io.BytesIO(data), first):
            try:
                value = parse(line) if line.strip() else []
            except (msgspec.DecodeError, UnicodeDecodeError):
                value = None
            for record in value if isinstance(value, list) else [value]:
                if isinstance(record, dict):
                    records.append(dict(_flattened(record)))
                    numbers.append(number)
                else:
                    start = shown(line[:80].decode(errors="replace").strip())
                    tally.skip(BROKEN, [f"{name}, {unit} {number}: {start}"])
    except RecursionError:
        raise too_deep(name) from None
    schema = {key: kind for key, (_, kind) in _column_types(records).items()}
    lines = msgspec.json.Encoder().encode_lines(records)
    frame = pl.read_ndjson(lines, schema=schema) if schema else pl.DataFrame()
    return Rows(
        name, "JSON", tuple(schema), frame, lambda row: f"{name}, {unit} {numbers[row]}", tally
    )


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list) or (isinstance(value, int) and abs(value) >= 2**63):
            yield prefix + key, msgspec.json.encode(value).decode()
        else:
            yield prefix + key, value


def _column_types(records: list[dict[str, Any]]) -> dict[str, tuple[Any, pl.DataType]]:
    seen: defaultdict[str, set[type]] = defaultdict(set)
    for record in records:
        for key, value in record.items():
            seen[key].add(type(value))
    return {
        key: _TYPES.get(frozenset(types - {type(None)}), (str, pl.String()))
        for key, types in seen.items()
    }


def _regular_json(data: bytes) -> pl.DataFrame | None:
    """The rows, if every line is flat and has the keys and types of the first few."""
    try:
        first = [msgspec.json.decode(line, type=dict) for line in islice(io.BytesIO(data), 500)]
        if any(isinstance(value, dict | list) for record in first for value in record.values()):
            return None
        types = _column_types(first)
        # Text is only passed over here, since Polars decodes it.
        kinds = [msgspec.Raw if kind is str else kind | None for kind, _ in types.values()]
        fields = [(f"f{at}", kind, None) for at, kind in enumerate(kinds)]
        names = {f"f{at}": key for at, key in enumerate(types)}
        row = msgspec.defstruct("Row", fields, rename=names, forbid_unknown_fields=True, gc=False)
        count = len(msgspec.json.Decoder(row).decode_lines(data))
        frame = pl.read_ndjson(data, schema={key: kind for key, (_, kind) in types.items()})
    except (ValueError, msgspec.DecodeError, pl.exceptions.PolarsError):
        return None
    return frame if count == frame.height == data.count(b"\n") + (data[-1:] != b"\n") else None
