"""The options --set and --plugin, which change a method's settings and add a user's own methods."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from heliaster.errors import InputError

Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change one setting of the method, as in epochs=10. You may repeat this option.",
    ),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        metavar="FILE.py",
        help="Run this Python file first, so that the methods and features that it registers can be chosen by name. "
        "You may repeat this option.",
    ),
]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Turn each --set NAME=VALUE into a setting of a method. The method itself checks the names and values."""
    settings = {}
    for assignment in assignments or []:
        name, _, value = (part.strip() for part in assignment.partition("="))
        if not (name and value):
            raise InputError(
                f"--set {assignment} is not of the form NAME=VALUE. Give a name and a value, such as epochs=10."
            )
        settings[name.replace("-", "_")] = _parse_value(value)
    return settings


def _parse_value(text: str) -> Any:
    """Read a number, true, false or a list as JSON does. Any other value stays text."""
    try:
        return json.loads(text.lower() if text.isalpha() else text)
    except json.JSONDecodeError:
        return text
