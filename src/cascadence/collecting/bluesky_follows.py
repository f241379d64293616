"""Who follows whom among some Bluesky accounts, and since when, in few requests.

There are two ways to learn whom an account follows. Its list costs a request for each 100 accounts
that it follows, and has no dates. A probe tells both directions for 30 pairs, with dates. Accounts
with long lists are probed against everyone; the others are listed, and their edges then probed.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

import polars as pl

from cascadence.base.units import counted
from cascadence.collecting.bluesky_api import PAGE, PAIRS, BlueskyApi, chunks, is_plausible
from cascadence.formats.clocks import bluesky_time
from cascadence.formats.schema import FOLLOWS

Edge = tuple[str, str]
Probe = tuple[str, Sequence[str]]

_ANNOUNCED_REQUESTS = 1000


def plan(friends: Mapping[str, int | None]) -> tuple[list[str], list[str], int]:
    """The accounts to probe, the accounts to list, and about how many requests that takes.

    >>> plan({"hub": 50_000} | {f"a{n}": 80 for n in range(300)})[0]
    ['hub']
    """
    # One request more than the pages, for the dates.
    costs = {
        did: 0 if count == 0 else math.ceil((count or 10 * PAGE) / PAGE) + 1
        for did, count in friends.items()
    }
    order = sorted(costs, key=lambda did: (-costs[did], did))
    changes = (
        math.ceil((len(order) - 1 - rank) / PAIRS) - costs[did] for rank, did in enumerate(order)
    )
    totals = list(accumulate(changes, initial=sum(costs.values())))
    probed = totals.index(min(totals))
    return order[:probed], order[probed:], totals[probed]


def follows_among(api: BlueskyApi, friends: Mapping[str, int | None]) -> pl.DataFrame:
    """The edges among the accounts, given how many each follows in all."""
    probed, listed, requests = plan(friends)
    if requests >= _ANNOUNCED_REQUESTS:
        logging.getLogger("cascadence").info(
            "The posts are saved. Follows among %s take about %s; --no-following skips them.",
            counted(len(friends), "account"),
            counted(requests, "request"),
        )
    order = probed + listed
    probes = [
        (did, others)
        for rank, did in enumerate(probed)
        for others in chunks(order[rank + 1 :], PAIRS)
    ]
    records = _probe(api, probes, "Checking follows")
    among = set(listed)
    following = [did for did in listed if friends[did] != 0]
    lists = api.client.each(lambda did: api.followed(did, among), following, "Listing follows")
    edges = [(did, other) for did, found in zip(following, lists, strict=True) for other in found]
    records = dict.fromkeys(edges) | records | _probe(api, _cover(edges), "Dating follows")
    table = pl.DataFrame(
        [(*edge, record) for edge, record in sorted(records.items())],
        schema=dict.fromkeys(FOLLOWS, pl.String),
        orient="row",
    )
    since = bluesky_time(pl.col("since"))
    return table.with_columns(since=pl.when(is_plausible(since)).then(since))


def _probe(api: BlueskyApi, probes: list[Probe], label: str) -> dict[Edge, str | None]:
    found = api.client.each(lambda probe: api.relationships(*probe), probes, label)
    return {edge: record for records in found for edge, record in records.items()}


def _cover(edges: Iterable[Edge]) -> list[Probe]:
    """Probes that cover the edges. Each pair is asked from its busier end, to fill requests."""
    pairs = sorted({(min(edge), max(edge)) for edge in edges})
    degree = Counter(did for pair in pairs for did in pair)
    asked = defaultdict(list)
    for pair in pairs:
        quiet, busy = sorted(pair, key=degree.__getitem__)
        asked[busy].append(quiet)
    return [(did, part) for did, others in asked.items() for part in chunks(others, PAIRS)]
