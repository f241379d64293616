"""Commands on the data itself: inspect and convert."""

from typing import Annotated

from typer import Option

from cascadence.cli.commands import command, group
from cascadence.cli.output import Output
from cascadence.cli.source import Source

app = group()


@command(app, "cascadence inspect dump/ --follows follows.csv")
def inspect(source: Source, output: Output) -> None:
    """What the data holds and lacks, and what can be asked of it."""
    from cascadence.corpus import inspection
    from cascadence.formats.outputs import write_table

    output.check()
    audit = inspection.inspect(source.read())
    if output.output:
        write_table(audit.figures, output.output)
    output.show(audit.summary())


@command(app, "cascadence convert 'tweets-*.jsonl.gz' -o events.parquet")
def convert(
    source: Source,
    output: Output,
    follows_to: Annotated[
        str | None, Option(metavar="FILE", help="Also write the follows, as a table of their own.")
    ] = None,
) -> None:
    """Write any input as one events table.

    The extension of -o chooses Parquet, CSV, JSON Lines, Excel, a graph (.gexf, .graphml) or
    CasFlow (.txt).
    """
    from cascadence.base.units import counted
    from cascadence.corpus.reading import event_frames, event_metadata, write_follows

    output.check()
    Output(output=follows_to).check()
    corpus = source.read()
    census, tally = corpus.census, corpus.provenance.tally
    sentences = [
        f"Read {counted(census.reshares, 'reshare')} in {counted(census.cascades, 'cascade')}."
    ]
    follows = counted(corpus.follow_edges.rows, "follow")
    if follows_to:
        write_follows(corpus, follows_to)
        sentences.append(f"Wrote {follows} to {follows_to}.")
    elif corpus.follow_edges.rows:
        sentences.append(f"An events table has no place for {follows}; give --follows-to FILE.")
    output.table(
        event_frames(corpus),
        *sentences,
        metadata=event_metadata(corpus),
        events=census.events,
        cascades=census.cascades,
        reshares=census.reshares,
        formats=+tally.formats,
        skipped=tally.skipped,
        duplicates=corpus.provenance.duplicates,
    )
