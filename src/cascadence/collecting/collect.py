"""From a post's address to a folder that holds its cascade."""

import logging
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from cascadence.base.errors import InputError, OutputError, SettingError
from cascadence.base.files import PathLike
from cascadence.base.units import counted, spell_duration
from cascadence.collecting import journal as journals
from cascadence.collecting.addresses import PostAddress, parse_post
from cascadence.collecting.bluesky import BlueskyCollector
from cascadence.collecting.client import Client
from cascadence.collecting.journal import Journal
from cascadence.collecting.result import EVENTS_FILE, FOLLOWS_FILE, Collected, Ledger
from cascadence.collecting.services import ServiceError, Services
from cascadence.collecting.x import XAccess, XCollector
from cascadence.formats.outputs import write_table
from cascadence.formats.schema import COLLECTED_KEY

_RESUME = "Finished requests are saved: run the same command again to go on."


def collect(
    url: str,
    folder: PathLike,
    *,
    quotes: bool = False,
    following: bool | None = None,
    budget: float | str | None = None,
    refresh: bool = False,
    services: Services | None = None,
) -> Collected:
    """Collect a post, its reposts, their accounts' counts and who follows whom among them.

    The folder gets ``events.parquet`` and ``follows.parquet``. A run that was cut short goes on
    where it stopped. A post without reposts gives one event.

    Args:
        url: A post's web address on Bluesky or X, or its ``at://`` URI.
        folder: Where to write. Each post needs its own.
        quotes: Also collect quotes. On Bluesky, their own reposts and quotes come too.
        following: Collect who follows whom. The default is yes on Bluesky, and no on X.
        budget: The most US dollars to spend on X, over all runs into this folder. X needs one,
            and a bearer token in the environment variable ``X_BEARER_TOKEN``.
        refresh: Ask again for replies that an earlier run saved.
        services: Addresses and limits, if not the usual ones.
    """
    address, folder, services = parse_post(url), Path(folder), services or Services()
    access = XAccess.of(services, budget) if address.platform == "X" else None
    if access is None and budget is not None:
        raise SettingError("--budget is for X. Collecting from Bluesky is free: leave it out.")
    if following is None:
        following = access is None
    is_new = _require_own(folder)
    try:
        with closing(Journal(folder)) as journal, Client(services, journal) as client:
            journal.claim(address.key)
            if refresh:
                journal.forget_replies()
            try:
                return _gather(address, client, journal, access, quotes, following)
            except InputError:
                # The post may come back, as when its account was only deactivated.
                journal.forget_replies()
                raise
    except InputError:
        # A mistyped address must not leave the folder promised to a post that does not exist.
        if is_new:
            (folder / journals.NAME).unlink()
        raise
    except ServiceError as error:
        raise ServiceError(f"{error} {_RESUME}") from None
    except KeyboardInterrupt:
        logging.getLogger("cascadence").warning("Stopped. %s", _RESUME)
        raise


def _require_own(folder: Path) -> bool:
    """Refuse to replace tables that no collection wrote. Tells whether the folder is unused."""
    if (folder / journals.NAME).exists():
        return False
    for name in (EVENTS_FILE, FOLLOWS_FILE):
        if (folder / name).exists():
            raise OutputError(f"{folder / name} is there already. Choose another folder.")
    return True


def _write(
    table: pl.DataFrame, path: Path, ledger: Ledger, metadata: dict[str, str] | None = None
) -> None:
    if not ledger.is_complete and path.exists():
        earlier = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
        if earlier > table.height:
            ledger.notes.append(f"Kept the earlier {path.name}, which is larger than this run's.")
            return
    write_table(table, path, metadata)


def _gather(
    address: PostAddress,
    client: Client,
    journal: Journal,
    access: XAccess | None,
    quotes: bool,
    following: bool,
) -> Collected:
    ledger, first_saved = Ledger(), journal.first_saved()
    began = datetime.fromtimestamp(first_saved or time.time(), UTC)
    collector = (
        XCollector(client, ledger, access, journal, following)
        if access
        else BlueskyCollector(client, ledger)
    )
    haul = collector.events(address, quotes)
    # Follows take far longer, so the posts are made usable first.
    _write(haul.events, journal.folder / EVENTS_FILE, ledger, {COLLECTED_KEY: began.isoformat()})
    follows = collector.follows(haul.events) if following else None
    if follows is not None:
        _write(follows, journal.folder / FOLLOWS_FILE, ledger)
    shortfalls = Counter(ledger.shortfalls)
    if first_saved and client.reused:
        age = spell_duration(time.time() - first_saved)
        ledger.notes.append(
            f"Reused {counted(client.reused, 'saved answer')}, up to {age} old. See --refresh."
        )
    if shortfalls["unanswered"]:
        ledger.notes.append(f"The collection is incomplete. {_RESUME}")
    spent = collector.account_for_spending() if isinstance(collector, XCollector) else None
    # Paid replies are kept; free ones have done their job, and the next run should be up to date.
    if ledger.is_complete and access is None:
        journal.forget_replies()
    reposts = haul.events.filter(pl.col("root") == haul.root, pl.col("id") != haul.root)
    return Collected(
        platform=address.platform,
        root=haul.root,
        folder=journal.folder,
        time=began,
        obtained=reposts.height,
        reported=haul.reported,
        with_parent=reposts["parent"].count(),
        quotes=haul.events.filter(pl.col("kind") == "quote", pl.col("id") != haul.root).height,
        follow_edges=None if follows is None else follows.height,
        shortfalls=shortfalls,
        requests=client.sent,
        reused=client.reused,
        spent=spent,
        complete=ledger.is_complete,
        notes=ledger.notes,
    )
