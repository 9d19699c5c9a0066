"""The command line. Each command parses its options, calls the library and prints the result.

Commands import the library inside their bodies, so that `--help` does not wait for NumPy and pandas to load.
"""

import signal
import sys
from typing import Annotated, NoReturn

import typer

from heliaster import __version__
from heliaster.cli import cycle, examples, flares, outlook, reproduce, spectra
from heliaster.cli.group import TopCommand
from heliaster.cli.messages import in_options, library_messages
from heliaster.cli.streams import guarded_streams
from heliaster.core.garbage import collect_seldom
from heliaster.core.plugins import plugin_failure
from heliaster.errors import HeliasterError

app = typer.Typer(
    cls=TopCommand,
    help="Forecast solar flares and the sunspot cycle, and measure stellar parameters from spectra.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich's panels squeeze the help of each option into a third of the terminal's width
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(outlook.outlook)
app.command()(examples.examples)
app.add_typer(flares.app, name="flares")
app.add_typer(cycle.app, name="cycle")
app.add_typer(spectra.app, name="spectra")
app.add_typer(reproduce.app, name="reproduce")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"heliaster {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print Heliaster's version and exit."
        ),
    ] = False,
) -> None:
    """Declare the options that stand before the name of a command."""


def main(arguments: list[str] | None = None) -> None:
    """Run the command in `arguments`, or by default the command that this process was started with.

    Messages go to stderr. An error that the user can put right is printed as one line, and the exit code is 1.
    """
    if arguments is None:
        collect_seldom()
    # Exiting through an exception lets a killed command remove its half-written files, as Ctrl-C does.
    earlier_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with guarded_streams(), library_messages():
            app(arguments, prog_name="heliaster")
    except HeliasterError as error:
        _fail(in_options(str(error)))
    except MemoryError:
        _fail("The command ran out of memory. Split the input into parts, or use a machine with more memory.")
    except Exception as error:
        failure = plugin_failure(error)
        if failure is None:
            raise
        _fail(failure)
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)


def _fail(message: str) -> NoReturn:
    print("Error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(1)
