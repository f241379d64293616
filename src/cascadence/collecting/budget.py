"""Spending on a paid service, which never passes the user's budget."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from threading import Condition

import httpx
import msgspec

from cascadence.base.errors import SettingError
from cascadence.collecting.client import Meter, Outcome, Send
from cascadence.collecting.journal import Journal

# Money is counted in whole mills, thousandths of a dollar, so that sums are exact.
Mills = int


class OverBudget(Exception):
    """What is left of the budget does not cover the request, so it was not sent."""


def to_mills(dollars: float | str) -> Mills:
    """An amount of US dollars, rounded down.

    >>> to_mills("$2.50"), to_mills(0.0159)
    (2500, 15)
    """
    found = re.fullmatch(r"\$?(\d+\.?\d*|\.\d+)\s*(?:usd)?", str(dollars).strip().lower())
    if not found:
        raise SettingError(f"--budget cannot be {dollars!r}. Give US dollars, such as 5 or 0.50.")
    return math.floor(Decimal(found[1]) * 1000)


def spell_money(mills: Mills) -> str:
    """Dollars, with a third decimal only where it counts.

    >>> spell_money(15), spell_money(1_250_500)
    ('$0.015', '$1,250.50')
    """
    return f"${mills / 1000:,.{3 if mills % 10 else 2}f}"


class Budget:
    """The most that a request can cost is written down before it is sent, and corrected after.

    So a request whose reply is lost, to a time-out or a kill, counts in full: it may be billed.
    """

    def __init__(self, limit: Mills, journal: Journal) -> None:
        self.limit, self._journal = limit, journal
        self.spent: Mills = journal.fact("spent") or 0
        self._unsettled = 0
        self._changed = Condition()

    def meter(self, price: Mills, sizes: range, count: Callable[[bytes], Mills]) -> Meter:
        """Pay for a page of items at ``price`` each, as large among ``sizes`` as can be afforded.

        ``count`` gives the true cost of a reply.
        """

        def metered(send: Send) -> Outcome:
            size = self._reserve(price, sizes)
            cost = size * price
            try:
                status, body = send({"max_results": size} if len(sizes) > 1 else {})
                with suppress(ValueError, msgspec.DecodeError):
                    cost = min(cost, count(body)) if status == 200 else 0
                return status, body
            except (httpx.ConnectError, httpx.ConnectTimeout):
                cost = 0
                raise
            finally:
                with self._changed:
                    self._unsettled -= 1
                    self._add(cost - size * price)
                    self._changed.notify_all()

        return metered

    def _reserve(self, price: Mills, sizes: range) -> int:
        def affordable() -> int:
            return min(sizes[-1], (self.limit - self.spent) // price)

        with self._changed:
            # Requests in flight may give back much of what they reserved.
            self._changed.wait_for(lambda: affordable() == sizes[-1] or not self._unsettled)
            size = affordable()
            if size < sizes[0]:
                raise OverBudget
            self._add(size * price)
            self._unsettled += 1
        return size

    def _add(self, amount: Mills) -> None:
        self.spent += amount
        self._journal.record("spent", self.spent)
