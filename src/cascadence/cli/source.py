"""The options that say what to read, shared by every command that takes input."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cascadence.base.errors import SettingError

if TYPE_CHECKING:
    from cascadence.corpus.corpus import Corpus


@dataclass
class Source(ExitStack):
    inputs: Annotated[
        list[str] | None,
        Argument(metavar="INPUT", help="Files, folders or globs, in any supported format."),
    ] = None
    follows: Annotated[
        list[str] | None, Option(metavar="FILE", help="Who follows whom: follower, followee.")
    ] = None
    since: Annotated[
        str | None, Option(metavar="TIME", help="Only posts from this time on (UTC by default).")
    ] = None
    until: Annotated[str | None, Option(metavar="TIME", help="See nothing from this time on.")] = (
        None
    )
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Only cascades whose original has this value."),
    ] = None
    column: Annotated[
        list[str] | None,
        Option(metavar="OURS=YOURS", help="Name a column of a table, as in id=tweet_id."),
    ] = None
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Zone of the input's times that carry none.")
    ] = None
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy", help="How to read a date such as 03/04/2024.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of text files that are not UTF-8, such as cp1252.")
    ] = None
    chains: Annotated[
        str, Option(metavar="loose|exact", help="How text links reshares that have no root id.")
    ] = "loose"
    fold_quotes: Annotated[
        bool, Option("--fold-quotes", help="Count quotes as reshares of the quoted post.")
    ] = False
    strict: Annotated[
        bool, Option("--strict", help="Stop at a broken record, instead of counting it.")
    ] = False
    memory: Annotated[
        str | None, Option(metavar="SIZE", help="Keep within this much memory, such as 4GB.")
    ] = None
    cluster: Annotated[
        str | None, Option(metavar="local|ADDRESS", help="Run on a Dask cluster.")
    ] = None

    def __post_init__(self) -> None:
        super().__init__()

    def read(self) -> "Corpus":
        """The corpus within --since and --until."""
        return self.read_all().between(self.since, self.until)

    def read_all(self) -> "Corpus":
        """The whole corpus, for a command that takes earlier rows as history."""
        from cascadence.corpus.reading import read

        if not self.inputs:
            raise SettingError("No input was given. Name a file, a folder or a glob.")
        corpus = read(
            self.inputs,
            follows=self.follows,
            chains=self.chains,
            fold_quotes=self.fold_quotes,
            memory=self.memory,
            client=self._connect(),
            columns=dict(_pairs("--column", self.column, "id=tweet_id")),
            timezone=self.timezone,
            date_order=self.date_order,
            encoding=self.encoding,
            strict=self.strict,
        )
        wanted = _pairs("--where", self.where, "story=ferguson")
        for column in dict(wanted):
            corpus = corpus.labelled(column, [value for name, value in wanted if name == column])
        return corpus

    def _connect(self) -> Any:
        from cascadence.corpus.cluster import connect

        return self.enter_context(connect(self.cluster)) if self.cluster else None


def _pairs(option: str, given: list[str] | None, example: str) -> list[tuple[str, str]]:
    for pair in given or []:
        if "=" not in pair:
            raise SettingError(f"{option} cannot be {pair!r}. Write it as {example}.")
    return [pair.partition("=")[::2] for pair in given or []]
