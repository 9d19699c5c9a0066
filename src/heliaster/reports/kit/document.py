"""The HTML document around every page. Styles and scripts are embedded, so the page needs no server."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from heliaster import __version__

KIT = "heliaster.reports.kit"


@cache
def environment() -> jinja2.Environment:
    """Return the shared Jinja environment. Templates are named by their path within the `heliaster` package."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("heliaster", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.tests["known"] = pd.notna
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates


def macros(template: str) -> Any:
    """Load a Jinja template, and return an object whose methods are the template's macros."""
    return environment().get_template(template).module


@cache
def asset(package: str, name: str) -> str:
    """Return the text of a CSS or JavaScript file in the `templates` folder of a Heliaster subpackage."""
    return (files(package) / "templates" / name).read_text(encoding="utf-8")


@cache
def library(package: str, path: str) -> str:
    """Return the text of a JavaScript file that comes with an installed Python package, without importing the
    package.
    """
    return Path(str(distribution(package).locate_file(path))).read_text(encoding="utf-8")


def document(
    title: str,
    body: str,
    *,
    styles: Sequence[str] = (),
    scripts: Sequence[str] = (),
    imports: Mapping[str, str] | None = None,
    head: str = "",
    attributes: Mapping[str, object] | None = None,
) -> str:
    """Return a complete HTML document in Heliaster's theme.

    Parameters
    ----------
    title : str
        The title for the browser's tab.
    body, head : Markup or str
        The content of the body, and extra elements for the head. Plain strings are escaped.
    styles, scripts : sequence of str
        CSS and JavaScript to add after the theme's own. The page's content security policy blocks all
        other scripts.
    imports : dict, optional
        The source code of JavaScript modules, by the name under which scripts can `import()` them.
    attributes : dict, optional
        The HTML attributes of the body element.
    """
    all_scripts = [asset(KIT, "kit.js"), *scripts]
    import_map = ""
    if imports:
        addresses = {
            name: f"data:text/javascript;base64,{_base64(code.encode())}" for name, code in imports.items()
        }
        import_map = json.dumps({"imports": addresses})
    allowed = [_script_hash(code) for code in all_scripts]
    if import_map:
        allowed += [_script_hash(import_map), "data:"]
    frame = environment().get_template("reports/kit/templates/document.html")
    return frame.render(
        title=title,
        body=body,
        head=head,
        attributes=attributes or {},
        style=Markup("\n".join([asset(KIT, "theme.css"), *styles])),
        scripts=list(map(Markup, all_scripts)),
        import_map=Markup(import_map),
        allowed_scripts=Markup(" ".join(allowed)),
        version=__version__,
    )


def _script_hash(code: str) -> str:
    """Return the entry of a content security policy that allows exactly this script to run."""
    digest = hashlib.sha256(code.encode()).digest()
    return f"'sha256-{_base64(digest)}'"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
