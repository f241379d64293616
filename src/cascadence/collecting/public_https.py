"""Keeping addresses that strangers chose away from the user's own network."""

import socket
from collections.abc import Callable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from cascadence.collecting.services import ServiceError

Resolver = Callable[[str], Sequence[str]]

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python counts parts of these as global, in some versions.
_SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23")]


class UnsafeAddress(ServiceError):
    """The address is not public HTTPS."""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    """Whether an IP address is on the public internet, looking through IPv4 inside IPv6."""
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(int(address) % 2**32))
        if address.sixtofour or address not in _GLOBAL_UNICAST:
            return False
    special = address.is_multicast or any(address in block for block in _SPECIAL)
    return address.is_global and not special


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class PublicOnly(httpx.BaseTransport):
    """Passes on only requests to public HTTPS servers.

    It connects to the very IP address that it checked, so a name cannot resolve to a public
    address for the check and to a private one for the connection.
    """

    def __init__(self, inner: httpx.BaseTransport | None = None, resolver: Resolver = resolve):
        # Connections are pooled by IP address, so a kept one could serve a name that its
        # certificate was never checked against.
        self._inner = inner or httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))
        self._resolve = resolver

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        host = url.raw_host.decode()
        unsafe = UnsafeAddress(f"{url.scheme}://{host} is not a public HTTPS server.")
        if url.scheme != "https" or url.userinfo or not host:
            raise unsafe
        try:
            addresses = [ip_address(address) for address in self._resolve(host)]
        except OSError as error:
            raise httpx.ConnectError("its name was not found") from error
        if not addresses or not all(map(is_public, addresses)):
            raise unsafe
        # IPv4 is routed nearly everywhere; where it is not, the resolver gives a NAT64 address.
        chosen = min(addresses, key=lambda address: address.version == 6 and address not in _NAT64)
        pinned = httpx.Request(
            request.method,
            url.copy_with(host=str(chosen)),
            headers=request.headers,
            extensions={**request.extensions, "sni_hostname": host},
        )
        return self._inner.handle_request(pinned)

    def close(self) -> None:
        self._inner.close()
