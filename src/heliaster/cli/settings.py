"""The options that add a method or change its settings, in every subject."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from heliaster.errors import InputError

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method. May be repeated."),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(
        "--plugin",
        metavar="FILE.py",
        help="Run your own file first, so that its methods are known. May be repeated.",
    ),
]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Turn each --set into a setting: a number, true or false, a list, or else text. The method checks it."""
    settings = {}
    for assignment in assignments or []:
        name, _, value = (part.strip() for part in assignment.partition("="))
        if not (name and value):
            raise InputError(f"--set {assignment}: give a name and a value, such as epochs=10.")
        settings[name.replace("-", "_")] = _value(value)
    return settings


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text.isalpha() else text)
    except json.JSONDecodeError:
        return text
