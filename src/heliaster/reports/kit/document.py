"""The frame of every page: one HTML file that holds its styles and scripts, and asks no server for anything."""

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
    """Return the one template environment. Templates are named by their path within the package."""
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
    """Return the macros of a template, each of which returns markup."""
    return environment().get_template(template).module


@cache
def asset(package: str, name: str) -> str:
    """Return a style sheet or a script from the `templates` folder of one of our packages."""
    return (files(package) / "templates" / name).read_text(encoding="utf-8")


@cache
def library(package: str, path: str) -> str:
    """Return a JavaScript library that an installed Python package carries, without importing the package."""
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
    """Return a whole page in the kit's theme.

    Parameters
    ----------
    body, head : markup. Plain strings are escaped.
    styles, scripts : CSS and JavaScript, after the kit's own. The page's security policy lets no other script run.
    imports : the source of JavaScript modules, by the name under which scripts may `import()` them.
    attributes : of the body element.
    """
    all_scripts = [asset(KIT, "kit.js"), *scripts]
    import_map = ""
    if imports:
        addresses = {
            name: f"data:text/javascript;base64,{_base64(code.encode())}" for name, code in imports.items()
        }
        import_map = json.dumps({"imports": addresses})
    allowed = [f"'sha256-{_base64(hashlib.sha256(code.encode()).digest())}'" for code in all_scripts]
    if import_map:
        allowed += [f"'sha256-{_base64(hashlib.sha256(import_map.encode()).digest())}'", "data:"]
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


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
