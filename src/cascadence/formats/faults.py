"""The stated limits on input, and the ways in which input is turned down."""

from cascadence.base.errors import InputError

LONGEST_RECORD = 64_000_000
# Real dumps shrink 5 to 30 times.
GREATEST_EXPANSION = 500
ALWAYS_UNPACKED = 64_000_000
LARGEST_WORKBOOK = 2_000_000_000
MOST_CELLS = 100_000_000


class UnrecognisedError(InputError):
    """A file of no known format. It stops a run if it was named, but not if a folder held it."""


class UnrelatedError(UnrecognisedError):
    """A file that is plainly no data, such as a page or a picture."""


def too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a line or record longer than the limit of {LONGEST_RECORD // 10**6} MB. "
        "Write one post on each line, or a JSON array of posts."
    )


def too_deep(name: str) -> InputError:
    return InputError(
        f"{name} holds JSON nested beyond the limit of 500 levels, which no platform writes. "
        "Remove that record."
    )


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, GREATEST_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to more than the limit of {GREATEST_EXPANSION} times its size. "
            "If you trust the file, unpack it first."
        )


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:59] + "…")
