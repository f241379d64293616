"""Text that a spreadsheet must not run as a formula, nor a reader take for a missing value."""

import polars as pl

MISSING = (
    "#DIV/0!",
    "#NAME?",
    "#NUM!",
    "#REF!",
    "#VALUE!",
    "-",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "NULL",
    "null",
    "None",
    r"\N",
)
NO_LINK = ["0", "-1", ".", "none", "NONE", "nil", "false", "False", "FALSE"]
"""What tables also write for no post, but what might be a post's id."""

_FORMULA = r"[\t\r]|\s*[=+\-@＝＋－＠]"
_SPECIAL = f"(?:{_FORMULA}|(?:{'|'.join(map(pl.escape_regex, MISSING))})$)"


def escape(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe first. Text that looks escaped gets one more, so all can be undone."""
    return text.str.replace(f"^('*{_SPECIAL})", "'$1")


def unescape(text: pl.Series) -> pl.Series:
    if not text.str.starts_with("'").any():
        return text
    return text.str.replace(f"^'('*{_SPECIAL})", "$1")
