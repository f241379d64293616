"""Recognising the address of a post, or of an account."""

import re
from dataclasses import dataclass

from cascadence.base.errors import InputError, SettingError

_ACTOR = r"(did:[a-z]+:[\w.:%-]+|[a-z0-9-]+(?:\.[a-z0-9-]+)+)"
_KEY = r"([\w.:~-]+)"
_WEB = r"(?:https?://)?(?:(?:www|mobile|m)\.)?"
_REST = r"(?:[/?#].*)?"


def _pattern(expression: str) -> re.Pattern[str]:
    return re.compile(expression, re.ASCII | re.IGNORECASE)


_BLUESKY_POSTS = (
    # Other Bluesky apps use the same path. Their host is never contacted.
    _pattern(rf"(?:https?://[\w.-]+|{_WEB}bsky\.app)/profile/@?{_ACTOR}/post/{_KEY}{_REST}"),
    _pattern(rf"at://{_ACTOR}/app\.bsky\.feed\.post/{_KEY}"),
)
_X_POST = _pattern(rf"{_WEB}(?:x|twitter)\.com/(?:\w+|i/web)/status(?:es)?/(\d{{1,19}}){_REST}")
_ACCOUNT = _pattern(rf"(?:{_WEB}bsky\.app/profile/|at://|@)?{_ACTOR}/?")


@dataclass(frozen=True)
class PostAddress:
    platform: str
    key: str
    actor: str = ""
    """The author's handle or DID, on Bluesky."""


def is_post_address(text: str) -> bool:
    """Whether an input is meant as an address, and not as a file.

    >>> is_post_address("x.com/ann/status/20"), is_post_address("tweets.jsonl")
    (True, False)
    """
    return text.startswith(("https://", "http://", "at://")) or _match(text) is not None


def parse_post(text: str) -> PostAddress:
    """The post that a web address or an ``at://`` URI names.

    >>> parse_post("https://bsky.app/profile/ann.example/post/3kabc?ref=1")
    PostAddress(platform='Bluesky', key='3kabc', actor='ann.example')
    """
    if address := _match(text):
        return address
    raise InputError(
        f"{text!r} is not the address of a post on Bluesky or X. Give one such as "
        "https://bsky.app/profile/HANDLE/post/KEY or https://x.com/NAME/status/ID."
    )


def parse_account(text: str) -> str:
    """The handle or DID in what a user gave for a Bluesky account."""
    if found := _ACCOUNT.fullmatch(text.strip()):
        return _actor(found[1])
    raise SettingError(
        f"--account cannot be {text!r}. Give a whole handle, such as ann.bsky.social, or a DID."
    )


def web_address(uri: str) -> str | None:
    """Where a browser shows a Bluesky post."""
    post = _match(uri)
    return f"https://bsky.app/profile/{post.actor}/post/{post.key}" if post else None


def _match(text: str) -> PostAddress | None:
    text = text.strip()
    for pattern in _BLUESKY_POSTS:
        if found := pattern.fullmatch(text):
            return PostAddress("Bluesky", found[2], _actor(found[1]))
    found = _X_POST.fullmatch(text)
    return found and PostAddress("X", found[1])


def _actor(name: str) -> str:
    return name if name.startswith("did:") else name.lower()
