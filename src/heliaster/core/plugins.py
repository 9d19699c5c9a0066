"""Run a user's own Python file, so that the methods and features which it registers can be asked for by name."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from heliaster.core.files import PathLike, read_bytes
from heliaster.errors import InputError

MODULE_PREFIX = "heliaster_plugin_"


class Plugin(NamedTuple):
    """A plugin's path and source. A worker on another machine needs the source, because it lacks the file."""

    path: Path
    source: bytes


def run_plugins(paths: Iterable[PathLike] | None) -> None:
    """Run each file, in order. A failure is an `InputError` that names the file and its line."""
    run_sources([Plugin(Path(path).resolve(), read_bytes(path)) for path in paths or ()])


def run_sources(plugins: Iterable[Plugin]) -> None:
    """Run each plugin that this process has not run yet, as a module that `pickle` can find again."""
    for plugin in plugins:
        name = MODULE_PREFIX + hashlib.sha256(plugin.source).hexdigest()[:12]
        if name in sys.modules:
            continue
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(__file__=str(plugin.path), __plugin__=plugin)
        sys.path.append(str(plugin.path.parent))  # so that it can import the files beside it
        try:
            exec(compile(plugin.source, plugin.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            failure = plugin_failure(error) or f"{plugin.path}: not a Python file ({error})."
            del sys.modules[name]
            raise InputError(failure) from error


def plugins_run() -> list[Plugin]:
    """List the plugins that this process has run, for its workers to run too."""
    return [module.__plugin__ for name, module in list(sys.modules.items()) if name.startswith(MODULE_PREFIX)]


def plugin_failure(error: BaseException) -> str | None:
    """Describe `error` in one line if it came through a plugin's code, in this process or in a worker."""
    # A worker's traceback arrives only as text.
    places = re.findall(r'File "(.*)", line (\d+)', "".join(traceback.format_exception(error)))
    paths = {str(plugin.path) for plugin in plugins_run()}
    for path, line in reversed(places):
        if path in paths:
            return f"{path}, line {line}: the plugin failed with {type(error).__name__}: {error}"
    return None
