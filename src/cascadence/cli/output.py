"""Where a command's result goes: a file, the terminal, or JSON on standard output."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Protocol

from typer import Option

from cascadence.base.errors import OutputError

if TYPE_CHECKING:
    import polars as pl

    from cascadence.base.display import Summary


@dataclass
class Printing:
    as_json: Annotated[
        bool, Option("--json", help="Print the summary as JSON, alone on standard output.")
    ] = False

    def show(self, summary: "Summary") -> None:
        """Print a summary. As JSON, that is its facts, and its sentences under ``notes``."""
        text = _as_json(summary) if self.as_json else str(summary)
        try:
            print(text, flush=True)
        except BrokenPipeError:
            raise  # A reader such as `head` has had enough, and the command ends quietly.
        except OSError as error:
            sys.stdout = None  # Or Python tries again as it exits.
            raise OutputError(f"Cannot print the result: {error.strerror}.") from None


class _Fitted(Protocol):
    def save(self, path: str, /) -> None: ...
    def summary(self) -> "Summary": ...


@dataclass
class ModelOutput(Printing):
    output: Annotated[
        str | None, Option("-o", "--output", metavar="FILE", help="Write the model here.")
    ] = None

    def __post_init__(self) -> None:
        if self.output:
            from cascadence.formats.outputs import check_place

            check_place(self.output)

    def model(self, model: _Fitted) -> None:
        """Save the model if asked to, and describe it."""
        ending = "Add -o FILE to keep the model."
        if self.output:
            model.save(self.output)
            ending = f"Wrote the model to {self.output}."
        summary = model.summary()
        facts = {**summary.facts, "output": self.output}
        self.show(replace(summary, sentences=[*summary.sentences, ending], facts=facts))


@dataclass
class Output(Printing):
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="FILE", help="Write here; the extension sets the format."),
    ] = None

    def check(self) -> None:
        """Refuse a table file that cannot be written, before the work and not after it."""
        if self.output:
            from cascadence.formats.outputs import check_output

            check_output(self.output)

    def table(
        self,
        frames: "pl.DataFrame | Iterable[pl.DataFrame]",
        *sentences: str,
        view: "Callable[[pl.DataFrame], pl.DataFrame] | None" = None,
        metadata: dict[str, str] | None = None,
        **facts: Any,
    ) -> None:
        """Write all rows to the file, or else print the first few, as ``view`` arranges them."""
        import polars as pl

        from cascadence.base.display import SHOWN_ROWS, Summary
        from cascadence.base.units import counted
        from cascadence.formats.outputs import write_table

        heads: list[pl.DataFrame] = []

        def noting_heads() -> Iterable[pl.DataFrame]:
            for frame in [frames] if isinstance(frames, pl.DataFrame) else frames:
                if sum(map(len, heads)) < SHOWN_ROWS:
                    heads.append(frame.head(SHOWN_ROWS))
                yield frame

        if self.output:
            rows = write_table(noting_heads(), self.output, metadata)
            ending = [f"Wrote {counted(rows, 'row')} to {self.output}."]
        else:
            rows = sum(map(len, noting_heads()))
            hint = f"The first {SHOWN_ROWS} of {rows:,} rows follow; -o FILE writes them all."
            ending = [hint] if rows > SHOWN_ROWS and not self.as_json else []
        head = pl.concat(heads).head(SHOWN_ROWS) if heads else pl.DataFrame()
        facts = {**facts, "rows": rows, "output": self.output, "first_rows": head}
        tables = {} if self.output else {"": view(head) if view else head}
        self.show(Summary([*sentences, *ending], tables, facts))


def _as_json(summary: "Summary") -> str:
    import json

    import msgspec

    facts = msgspec.json.encode({**summary.facts, "notes": summary.sentences}, enc_hook=_plain)
    # msgspec knows the types; json escapes what a terminal would obey.
    return json.dumps(json.loads(facts), indent=2)


def _plain(value: Any) -> Any:
    """Polars frames as lists of records, and NumPy values as Python's."""
    return value.to_dicts() if hasattr(value, "to_dicts") else value.tolist()
