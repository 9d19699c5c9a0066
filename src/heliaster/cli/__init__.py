"""The command line. Each command parses, calls the library and prints.

Commands import the library inside their bodies, so that `--help` stays instant.
"""

import signal
import sys
from typing import Annotated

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
    help="Forecast solar flares and the sunspot cycle, and measure stars from their spectra.",
    no_args_is_help=True,
    add_completion=False,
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
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run a command. The library's messages go to stderr, and an error is one line there."""
    if arguments is None:
        collect_seldom()
    # Unwinding on a plain kill removes half-written drafts, as Ctrl-C does.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with guarded_streams(), library_messages():
            app(arguments, prog_name="heliaster")
    except HeliasterError as error:
        print("Error:", in_options(" ".join(str(error).splitlines())), file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("Error: out of memory. Split the input, or use a larger machine.", file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        if (failure := plugin_failure(error)) is None:
            raise
        print("Error:", " ".join(failure.splitlines()), file=sys.stderr)
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, earlier)
