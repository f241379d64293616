"""Where the platforms' services are, and how patiently to ask them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from cascadence import __version__
from cascadence.base.errors import CascadenceError, SettingError, require_at_least
from cascadence.base.units import Duration, to_seconds

_JETSTREAMS = " ".join(
    f"wss://jetstream.us-{coast}.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents"
    for coast in ("east", "west")
)


class ServiceError(CascadenceError):
    """A service cannot be reached, or will not answer."""


def _setting(name: str, default: str = "") -> Any:
    return field(default_factory=lambda: os.environ.get(f"CASCADENCE_{name}") or default)


@dataclass(frozen=True)
class Services:
    """Addresses and limits. An address left out is read from ``CASCADENCE_<NAME>``, if set."""

    bluesky_api: str = _setting("BLUESKY_API", "https://public.api.bsky.app")
    backlinks: str = _setting("BACKLINKS", "https://constellation.microcosm.blue")
    plc_directory: str = _setting("PLC_DIRECTORY", "https://plc.directory")
    trusted_pds: str = _setting("TRUSTED_PDS")
    """A data server of your own, which accounts may name although it is not public HTTPS."""
    x_api: str = _setting("X_API", "https://api.x.com")
    jetstream: str | Sequence[str] = _setting("JETSTREAM", _JETSTREAMS)
    """One or more addresses, tried in turn."""
    contact: str = _setting("CONTACT")
    """How a service's operator can reach you. It is sent in the User-Agent header."""
    concurrency: int = 8
    timeout: Duration = "30s"

    def __post_init__(self) -> None:
        for name in ("bluesky_api", "backlinks", "plc_directory", "x_api"):
            _require_address(name, getattr(self, name), ("https", "http"))
        if self.trusted_pds:
            _require_address("trusted_pds", self.trusted_pds, ("https", "http"))
        for address in self.jetstreams or [""]:
            _require_address("jetstream", address, ("wss", "ws"))
        if not (self.contact.isascii() and self.contact.isprintable()):
            raise SettingError("CASCADENCE_CONTACT must be one line of ASCII, such as an e-mail.")
        require_at_least("--concurrency", self.concurrency, 1)
        to_seconds(self.timeout, "--timeout")

    @property
    def jetstreams(self) -> list[str]:
        return self.jetstream.split() if isinstance(self.jetstream, str) else list(self.jetstream)

    @property
    def timeout_seconds(self) -> float:
        return to_seconds(self.timeout, "--timeout")

    @property
    def user_agent(self) -> str:
        return f"cascadence/{__version__}" + (f" ({self.contact})" if self.contact else "")


def _require_address(name: str, address: str, schemes: tuple[str, str]) -> None:
    try:
        parts = urlsplit(address)
        sound = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not address.isprintable():
        raise SettingError(
            f"--{name.replace('_', '-')} cannot be {address!r}. "
            f"Give an address that starts with {schemes[0]}:// or {schemes[1]}://."
        )
