"""The top command, which gives `--verbose` to every command below it."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_command

from heliaster.cli.messages import set_verbose
from heliaster.cli.tokens import TokenHidingGroup

_template = typer.Typer(add_completion=False)


@_template.command()
def _shared_options(
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose",
            "-v",
            help="Also print how each input was read: which columns were taken, and what the file holds.",
            callback=set_verbose,
            expose_value=False,
        ),
    ] = False,
) -> None:
    """Declare the options that every command takes. Typer builds options only from a function's signature."""


class TopCommand(TokenHidingGroup):
    """The `heliaster` command. The commands below it take the shared options without declaring them."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        _complete_commands(self, get_command(_template).params)


def _complete_commands(group: TyperGroup, options: list[Any]) -> None:
    """Give each command in and below `group` the shared `options`, and a summary for the group's help."""
    for command in group.commands.values():
        # By default, the list of commands would cut each summary off after one line.
        first_paragraph = (command.help or "").partition("\n\n")[0]
        command.short_help = " ".join(first_paragraph.split())
        if isinstance(command, TyperGroup):
            _complete_commands(command, options)
        else:
            command.params.extend(options)
