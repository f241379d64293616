"""The demo: a generated corpus and its report."""

from pathlib import Path

from cascadence.base.errors import OutputError
from cascadence.base.files import PathLike, filling
from cascadence.corpus.reading import read
from cascadence.reporting.page import Page
from cascadence.reporting.report import report
from cascadence.synthetic import generate

_NOTICE = "This data is generated. Its accounts, posts and follows are invented, and none is real."
_README = f"""{_NOTICE}

events.parquet    posts and reshares. `parent` is given for a fifth of the reshares, and
                  `true_parent` for all, to check any model against.
follows.parquet   who follows whom
report.html       made by: cascadence report events.parquet --follows follows.parquet --by topic
"""
_FILES = ("events.parquet", "follows.parquet", "report.html", "README.txt")


def demo(folder: PathLike = "cascadence-demo", *, events: int = 40_000, seed: int = 0) -> Page:
    """Write a generated corpus and its report into a folder, and return the report.

    An earlier demo there is replaced. Other files of the same names are not.
    """
    _protect(Path(folder))
    tables = generate(events, seed=seed, recorded=0.2)
    with filling(folder) as draft:
        tables.events.write_parquet(draft / "events.parquet")
        tables.follows.write_parquet(draft / "follows.parquet")
        (draft / "README.txt").write_text(_README, encoding="utf-8")
        corpus = read(tables.events, follows=tables.follows)
        return report(corpus, draft / "report.html", by="topic", seed=seed, notice=_NOTICE)


def _protect(folder: Path) -> None:
    label = folder / "README.txt"
    if label.is_file() and label.read_bytes().startswith(_NOTICE.encode()):
        return
    for name in _FILES:
        if (folder / name).exists():
            raise OutputError(f"The demo would overwrite {folder / name}. Choose another folder.")
