"""Declaring commands whose shared options come in groups."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from cascadence.base.errors import OutputError

Command = Callable[..., None]

# The parameters that name files, in any command.
_WRITTEN = ("output", "trees", "curves", "chart", "follows_to")
_READ = ("inputs", "follows", "accounts", "model", "models", "replay", "parents", "rates")


def group(description: str | None = None, name: str | None = None) -> typer.Typer:
    # Plain help starts twice as fast as Rich's, and tracebacks must not print local values.
    return typer.Typer(
        name=name,
        help=description,
        short_help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def command(
    app: typer.Typer, example: str, name: str | None = None
) -> Callable[[Command], Command]:
    """Add a command. A parameter that is a dataclass stands for that class's fields as options.

    A group that is a context manager is entered for the length of the command.
    """

    def register(function: Command) -> Command:
        own = inspect.signature(function).parameters
        groups: dict[str, Any] = {
            key: p.annotation for key, p in own.items() if is_dataclass(p.annotation)
        }

        @wraps(function)
        def run(**values: Any) -> None:
            _protect_inputs(values)
            with ExitStack() as stack:
                built = {
                    key: kind(**{field.name: values.pop(field.name) for field in fields(kind)})
                    for key, kind in groups.items()
                }
                for options in built.values():
                    if isinstance(options, AbstractContextManager):
                        stack.enter_context(options)
                function(**values, **built)

        flat = [p for key, p in own.items() if key not in groups]
        for kind in reversed(groups.values()):
            flat += inspect.signature(kind).parameters.values()
        run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in flat}
        lines = "".join(f"\n  {line}" for line in example.splitlines())
        # Given outright, a summary wraps in the list of commands, where it would be cut short.
        summary = (function.__doc__ or "").splitlines()[0]
        app.command(name, short_help=summary, epilog=f"\b\nExample:{lines}")(run)
        return function

    return register


def _protect_inputs(values: dict[str, Any]) -> None:
    outputs = [values[name] for name in _WRITTEN if values.get(name)]
    if len({Path(output).resolve() for output in outputs}) < len(outputs):
        raise OutputError("Two results would be written to the same file. Give each its own name.")
    if not any(Path(output).is_file() for output in outputs):
        return
    from cascadence.formats.inputs import check_overwrite

    given = map(values.get, _READ)
    names = [
        name for each in given for name in (each if isinstance(each, list | tuple) else [each])
    ]
    # These options also take what is no path: a URL, or a model's name.
    paths = [
        name
        for name in names
        if isinstance(name, str) and "://" not in name and (Path(name).exists() or "*" in name)
    ]
    for output in outputs:
        check_overwrite(output, paths)
