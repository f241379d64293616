"""The exceptions that Cascadence raises on purpose. Each message names the cause and a remedy."""

from collections.abc import Collection


class CascadenceError(Exception):
    """The root of every error that a user can act on."""


class InputError(CascadenceError):
    """A file or table cannot be read as it is."""


class SettingError(CascadenceError):
    """An option is invalid, or cannot be honoured."""


class InsufficientDataError(CascadenceError):
    """The data cannot answer the question; the message says what data would."""


class OutputError(CascadenceError):
    """A result cannot be written."""


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise SettingError(f"{option} cannot be {value!r}. Choose from: {', '.join(choices)}.")


def require_at_least(option: str, value: float, least: float) -> None:
    if not value >= least:
        raise SettingError(f"{option} cannot be {value}. Give {least} or more.")
