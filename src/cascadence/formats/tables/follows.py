"""From a table's rows to follows."""

import polars as pl

from cascadence.formats.options import ReadOptions
from cascadence.formats.schema import Batch, Tally
from cascadence.formats.tables.events import UNDATED, blank_rows, lost_digits, skip_rows
from cascadence.formats.tables.rows import Rows
from cascadence.formats.tables.values import as_text, read_ids, without_missing
from cascadence.formats.times import TimeReader


class FollowTable:
    """Reads the pieces of tables that share one header."""

    def __init__(self, places: dict[str, int], options: ReadOptions) -> None:
        self._places = places
        self._times = TimeReader(options)

    def read(self, rows: Rows) -> Batch:
        cells = {ours: rows.frame.to_series(at) for ours, at in self._places.items()}
        if "since" in cells and not rows.header[self._places["since"]]:
            # NetworkX ends each line of an edge list with the edge's attributes.
            cells["since"] = as_text(cells["since"]).str.replace(r"^\{.*", "")
        columns = {"since": self._times.read(cells["since"])} if "since" in cells else {}
        for ours in ("followee", "follower"):
            ids, lost = read_ids(cells[ours], rows.typed, rows.container == "CSV")
            if lost.any():
                raise lost_digits(rows, rows.header[self._places[ours]] or ours, lost, cells[ours])
            columns = {ours: ids, **columns}
        follows = pl.DataFrame(columns)

        tally = Tally()
        tally += rows.tally
        lacking = follows["follower"].is_null() | follows["followee"].is_null()
        heading = (follows["follower"] == rows.header[self._places["follower"]]).fill_null(False)
        dropped = blank_rows(rows, lacking | heading)
        if dropped.any():
            tally.ignored["empty rows"] += int(dropped.sum())
        reason = "a follow without its follower or its followee"
        skip_rows(rows, tally, reason, lacking & ~dropped, cells["follower"])
        dropped |= lacking
        if "since" in cells and follows["since"].null_count() > cells["since"].null_count():
            given = without_missing(as_text(cells["since"]).str.strip_chars()).is_not_null()
            undated = given & follows["since"].is_null() & ~dropped
            skip_rows(rows, tally, UNDATED, undated, cells["since"])
            dropped |= undated
        if dropped.any():
            follows = follows.filter(~dropped)
        follows = _one_on_each_row(follows)
        tally.formats[f"{rows.container} of follows"] += follows.height
        return Batch(follows=follows, tally=tally)


def _one_on_each_row(follows: pl.DataFrame) -> pl.DataFrame:
    """A cell may list all that an account follows, or all its followers, as in ["ann", "bo"]."""
    for name in ("follower", "followee"):
        if follows[name].str.starts_with("[").any():
            cell = pl.col(name)
            listed = pl.when(cell.str.contains(r"""^\[\s*(['"\d].*)?\]$""")).then(
                cell.str.extract_all(r"""[^\s,\[\]'"]+""")
            )
            cells = follows.with_columns(listed.otherwise(pl.concat_list(cell)))
            follows = cells.explode(name).drop_nulls(name)
    return follows
