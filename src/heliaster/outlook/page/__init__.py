"""The outlook as one HTML file: templates draw a `View`, with inline SVG and one small script."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

import jinja2
import pandas as pd
from markupsafe import Markup

from heliaster import __version__
from heliaster.flares.forecasting.display import percent
from heliaster.outlook.page import sun, words
from heliaster.outlook.page.view import View
from heliaster.outlook.result import Outlook
from heliaster.services.cache import now
from heliaster.tables import iso

TRY_EXAMPLES = (
    'To try flares and spectra with no network, run "heliaster examples demo" and the commands it prints.'
)
LATE_HOURS = 3
"""The age from which a live page says that it is old."""


@dataclass(frozen=True)
class Links:
    """Where a page leads, as addresses relative to it.

    Attributes
    ----------
    latest : the current page, if this is not it.
    example : the simulated example's page.
    earlier : the pages of earlier issue times.
    files : the data files beside it.
    next_due : when the run that replaces this page is due, if that is known.
    """

    latest: str = ""
    example: str = ""
    earlier: Mapping[pd.Timestamp, str] = field(default_factory=dict)
    files: Sequence[str] = ()
    next_due: pd.Timestamp | None = None


class OutlookPage:
    """An outlook, drawn once, to be written to places whose links differ."""

    def __init__(self, outlook: Outlook) -> None:
        self._view = View(outlook)
        self._content = Markup(_templates().get_template("content.html").render(view=self._view))

    def anchor(self, region: str) -> str:
        """Return the id of the panel of a region, such as "AR 13664", or "" if the page has none for it."""
        regions = [] if self._view.outlook.flares is None else self._view.regions
        return next((subject.anchor for subject in regions if subject.name == region), "")

    def html(self, links: Links) -> str:
        frame = _templates().get_template("page.html")
        return frame.render(view=self._view, content=self._content, links=links, made=now().isoformat())


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = (
        (files(__name__) / "templates" / name).read_text(encoding="utf-8") for name in ("page.css", "page.js")
    )
    spellers = words.age, words.day, words.magnetic, words.mcintosh, words.moment, words.risk, percent, iso
    templates.filters |= {speller.__name__: speller for speller in (*spellers, words.with_quantities)}
    templates.tests["known"] = pd.notna
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    templates.globals |= {
        "style": Markup(style),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "version": __version__,
        "EDGE": sun.EDGE,
        "RADIUS": sun.RADIUS,
        "RISK_STEPS": words.RISK_STEPS,
        "LATE_HOURS": LATE_HOURS,
        "TRY_EXAMPLES": TRY_EXAMPLES,
    }
    return templates
