"""How to read input."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from zoneinfo import ZoneInfo

from cascadence.base.errors import SettingError, require_choice
from cascadence.formats.schema import EVENTS, FOLLOWS


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """Standard names, each with the name that the column has in the input."""
    timezone: str | None = None
    """The zone of times that carry none: a name such as ``Europe/Paris``, or ``+08:00``."""
    date_order: str | None = None
    """``dmy`` or ``mdy``, for dates such as 03/04/2024."""
    encoding: str | None = None
    """Of text files that are neither UTF-8 nor begin with a byte-order mark."""
    strict: bool = False
    """Stop at a broken record, instead of counting it."""
    fold_quotes: bool = False
    """Quotes will count as reshares, so the posts embedded in them are wanted too."""

    def __post_init__(self) -> None:
        for name in self.columns:
            require_choice("The left side of --column", name, [*EVENTS, *FOLLOWS])
        if self.date_order is not None:
            require_choice("--date-order", self.date_order, ("dmy", "mdy"))
        if self.timezone is not None and self.offset is None:
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise SettingError(
                    f"--timezone cannot be {self.timezone!r}. Give a zone such as Europe/Paris, "
                    "or an offset such as +08:00."
                ) from None
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise SettingError(
                f"--encoding cannot be {self.encoding!r}. Give one such as cp1252 or gb18030."
            ) from None

    @property
    def offset(self) -> timedelta | None:
        """How far the zone is ahead of UTC, if it is given as an offset."""
        found = re.fullmatch(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", self.timezone or "+0")
        if not found:
            return None
        return int(found[1] + "1") * timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
