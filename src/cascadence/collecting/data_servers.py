"""Finding a repost on its account's own data server (PDS), whose address a stranger chose."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct

from cascadence.collecting.bluesky_api import PAGE, Record, Reply, read_repost
from cascadence.collecting.client import Client, Refusal, Service, pages
from cascadence.collecting.public_https import UnsafeAddress
from cascadence.collecting.services import ServiceError
from cascadence.formats.clocks import TID_DIGITS
from cascadence.formats.platforms.bluesky import REPOST

_MOST_PAGES = 50
_TIME_KEY = re.compile(r"[2-7a-j][2-7a-z]{12}")


class _Endpoint(Struct, rename="camel"):
    id: str = ""
    service_endpoint: Any = None


class _Document(Struct):
    service: list[_Endpoint] | None = None


class _Records(Reply):
    records: list[Record]


def find_repost(client: Client, did: str, post: str, key: str | None = None) -> Record | None:
    """The account's repost of the post, or None if its server has none."""
    server = _server_of(client, did)
    if key:
        return read_repost(client, server, did, post, key)

    def scan(start: str | None) -> Iterator[_Records]:
        def fetch(cursor: str | None) -> _Records:
            asked = {"repo": did, "collection": REPOST, "limit": PAGE, "cursor": cursor or start}
            path = "/xrpc/com.atproto.repo.listRecords"
            return client.get(server, path, {**asked, "reverse": bool(start) or None}, _Records)

        return islice(pages(fetch), _MOST_PAGES)

    def search(start: str | None) -> Record | None:
        records = (record for page in scan(start) for record in page.records)
        own = f"at://{did}/{REPOST}/"
        return next((r for r in records if r.subject == post and r.uri.startswith(own)), None)

    # On the reference server a cursor is a record key, so the scan can start at the post's time.
    # Cursors are formally opaque, though: failing that, it goes back from the newest repost.
    if start := _shortly_before(post.rpartition("/")[2]):
        with suppress(Refusal):
            if found := search(start):
                return found
    return search(None)


def _shortly_before(key: str) -> str | None:
    """A record key from 18 to 36 minutes before this one, as clocks differ.

    >>> _shortly_before("3lxrk5abcde2c"), _shortly_before("3lxr25abcde2c")
    ('3lxrj22222222', '3lxqz22222222')
    """
    if not _TIME_KEY.fullmatch(key):
        return None
    head = sum(TID_DIGITS.index(digit) << 5 * place for place, digit in enumerate(key[4::-1])) - 1
    return "".join(TID_DIGITS[head >> 5 * place & 31] for place in range(4, -1, -1)) + "2" * 8


def _server_of(client: Client, did: str) -> Service:
    if did.startswith("did:web:"):
        host = unquote(did.removeprefix("did:web:"))
        if not re.fullmatch(r"[\w.-]+(:\d+)?", host):
            raise UnsafeAddress(f"{did} names no host.")
        source, path = _stranger(f"https://{host}"), "/.well-known/did.json"
    else:
        source = Service("The PLC directory", client.services.plc_directory)
        path = "/" + quote(did, safe=":")
    for entry in client.get(source, path, {}, _Document).service or []:
        if entry.id.endswith("#atproto_pds") and isinstance(entry.service_endpoint, str):
            address = entry.service_endpoint.rstrip("/")
            if re.search("[?#]", address):
                raise UnsafeAddress(f"The server of {did} has no valid address.")
            is_own = address and address == client.services.trusted_pds.rstrip("/")
            return Service("Your data server", address) if is_own else _stranger(address)
    raise ServiceError(f"{did} names no data server.")


def _stranger(address: str) -> Service:
    return Service(f"The server {address}", address, trusted=False)
