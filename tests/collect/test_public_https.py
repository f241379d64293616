"""No connection is made and no name is looked up here: the transport and resolver are fakes."""

import gzip
import sys
from ipaddress import ip_address

import httpx
import pytest

from cascadence.base.errors import SettingError
from cascadence.collecting.client import Client, Service
from cascadence.collecting.data_servers import find_repost
from cascadence.collecting.public_https import PublicOnly, UnsafeAddress, is_public
from cascadence.collecting.services import ServiceError, Services
from cascadence.collecting.x import XAccess
from tests.collect.loopback import LeftLoopback

PUBLIC = "93.184.215.14"
PRIVATE = (
    "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 "
    "255.255.255.255 192.0.0.170 198.18.0.1 :: ::1 fe80::1 fc00::1 fec0::1 ff02::1 "
    "::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1"
)
NAMES = {"inside.test": ["10.0.0.5"], "both.test": [PUBLIC, "::1"], "localhost": ["127.0.0.1"]}


class Fake:
    def __init__(self, reply=lambda request: httpx.Response(200, json={})):
        self.reached, self._reply = [], reply

    def resolve(self, host):
        return NAMES.get(host, [PUBLIC] if host.endswith(".test") else [host])

    def _handle(self, request):
        self.reached.append(request)
        return self._reply(request)

    def client(self):
        guard = PublicOnly(httpx.MockTransport(self._handle), self.resolve)
        return Client(Services(), guard=guard)

    def get(self, address):
        with self.client() as client:
            return client.get(Service("A server", address, trusted=False), "/path", {}, dict)


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_and_special_addresses_are_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800::1", f"64:ff9b::{PUBLIC}"])
def test_ordinary_addresses_are_public(address):
    assert is_public(ip_address(address))


UNSAFE = [
    "http://pds.test",
    "ftp://pds.test",
    "https://name:secret@pds.test",
    "https://localhost",
    "https://10.0.0.1",
    "https://[::1]:8443",
    "https://inside.test",
    "https://both.test",
]


@pytest.mark.parametrize("address", [*UNSAFE, "pds.test", "https://", "https://a b\0", ""])
def test_an_unsafe_address_is_never_reached(address):
    fake = Fake()
    with pytest.raises(UnsafeAddress):
        fake.get(address)
    assert not fake.reached


@pytest.mark.parametrize("address", UNSAFE)
def test_nor_is_it_reached_through_a_redirect(address):
    fake = Fake(lambda request: httpx.Response(302, headers={"Location": address}))
    with pytest.raises(UnsafeAddress):
        fake.get("https://pds.test")
    assert len(fake.reached) == 1


def test_a_public_redirect_is_followed_to_the_address_that_was_checked():
    def reply(request):
        if request.headers["host"] == "pds.test":
            return httpx.Response(307, headers={"Location": "https://moved.test/new"})
        return httpx.Response(200, json={"found": 1})

    fake = Fake(reply)
    assert fake.get("https://pds.test") == {"found": 1}
    seen = [(str(request.url), request.extensions["sni_hostname"]) for request in fake.reached]
    assert seen == [(f"https://{PUBLIC}/path", "pds.test"), (f"https://{PUBLIC}/new", "moved.test")]


def test_a_name_that_turns_private_between_requests_is_caught():
    fake = Fake(lambda request: httpx.Response(302, headers={"Location": "/again"}))
    fake.resolve = lambda host: ["10.0.0.5" if fake.reached else PUBLIC]
    with pytest.raises(UnsafeAddress):
        fake.get("https://pds.test")
    assert len(fake.reached) == 1


@pytest.mark.parametrize("did", ["did:web:inside.test", "did:web:pds.test%2Fx", "did:web:pds.test"])
def test_a_web_did_and_the_server_it_names_are_both_checked(did):
    document = {"service": [{"id": "#atproto_pds", "serviceEndpoint": "https://inside.test"}]}
    fake = Fake(lambda request: httpx.Response(200, json=document))
    with fake.client() as client, pytest.raises(UnsafeAddress):
        find_repost(client, did, "at://did:plc:a/app.bsky.feed.post/3lxrk5abcde2c")
    assert [r.url.path for r in fake.reached] == ["/.well-known/did.json"] * did.endswith(
        "pds.test"
    )


@pytest.mark.parametrize(
    ("status", "headers", "body", "cause"),
    [
        (302, {"Location": "/again"}, b"", "without end"),
        (200, {}, b" " * 17_000_000, "too large"),
        (200, {"Content-Encoding": "gzip"}, gzip.compress(b"{}"), "compressed"),
        (429, {"Retry-After": "86400"}, b"", "asks for a wait"),
    ],
    ids=range(4),
)
def test_a_stranger_cannot_hold_the_run_or_fill_its_memory(status, headers, body, cause):
    with pytest.raises(ServiceError, match=cause):
        Fake(lambda _: httpx.Response(status, headers=headers, content=body)).get("https://a.test")


def test_the_token_is_never_sent_in_the_clear(monkeypatch):
    monkeypatch.setenv("X_BEARER_TOKEN", "invented")
    with pytest.raises(SettingError, match="overheard"):
        XAccess.of(Services(x_api="http://x.test"), 1)


def test_the_tests_themselves_are_confined(loopback_only):
    # The event alone is raised, as a look-up would raise it.
    with pytest.raises(LeftLoopback):
        sys.audit("socket.getaddrinfo", "elsewhere.test", 443, 0, 0, 0)
    assert loopback_only.pop() == "elsewhere.test"
