"""Run plugins. A plugin is a user's Python file that registers methods or features for the commands to use."""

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
    """The path and source code of a plugin. A worker on another machine lacks the file, so it is sent the source."""

    path: Path
    source: bytes


def run_plugins(paths: Iterable[PathLike] | None) -> None:
    """Run each plugin file, in order. An error in a plugin becomes an `InputError` that names the file and line."""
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
            failure = plugin_failure(error) or f"{plugin.path}: the plugin is not a Python file ({error})."
            del sys.modules[name]
            raise InputError(failure) from error


def plugins_run() -> list[Plugin]:
    """Return the plugins that this process has run, so that its worker processes can run them too."""
    return [module.__plugin__ for name, module in list(sys.modules.items()) if name.startswith(MODULE_PREFIX)]


def plugin_failure(error: BaseException) -> str | None:
    """Describe an exception in one line if its traceback passes through a plugin, or else return None."""
    # A worker's traceback arrives only as text.
    frames = re.findall(r'File "(.*)", line (\d+)', "".join(traceback.format_exception(error)))
    paths = {str(plugin.path) for plugin in plugins_run()}
    for path, line in reversed(frames):
        if path in paths:
            return f"{path}, line {line}: the plugin failed with {type(error).__name__}: {error}"
    return None
