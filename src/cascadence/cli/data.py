"""Commands on the data itself: inspect and convert."""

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
def convert(source: Source, output: Output) -> None:
    """Write any input as one events table.

    The extension of -o chooses Parquet, CSV, JSON Lines, Excel, a graph (.gexf, .graphml) or
    CasFlow (.txt).
    """
    from cascadence.base.units import counted
    from cascadence.corpus.reading import event_frames

    output.check()
    corpus = source.read()
    census, tally = corpus.census, corpus.provenance.tally

    output.table(
        event_frames(corpus),
        f"Read {counted(census.reshares, 'reshare')} in {counted(census.cascades, 'cascade')}.",
        events=census.events,
        cascades=census.cascades,
        reshares=census.reshares,
        formats=+tally.formats,
        skipped=tally.skipped,
        duplicates=corpus.provenance.duplicates,
    )
