"""Render the outlook as one HTML file, from a `View` and the templates in this package."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from markupsafe import Markup

from heliaster.outlook.issued import OURS
from heliaster.outlook.page import sun
from heliaster.outlook.page.view import View
from heliaster.outlook.result import Outlook
from heliaster.reports.flare_forecast import sections, words
from heliaster.reports.kit.document import asset, document, environment
from heliaster.services.cache import now
from heliaster.tables import iso

TRY_EXAMPLES = (
    'To try flares and spectra with no network, run "heliaster examples demo" and the commands it prints.'
)

_HOUR = pd.Timedelta(hours=1)
_USUAL_STEP = _HOUR
"""The time until the next run that is assumed if no other is known."""
_GRACE = 2 * _HOUR
"""A live page says that it is old once the next run is this late."""
_NEAR_YESTERDAY = 12 * _HOUR
_FEED_LINK = Markup('<link rel="alternate" type="application/atom+xml" href="feed.xml" title="Notices">')


@dataclass(frozen=True)
class Links:
    """The links of one copy of the page. Addresses are relative to that copy.

    Attributes
    ----------
    latest : str
        The address of the current page, or "" if this copy is the current page.
    example : str
        The address of the example page with simulated regions, or "".
    earlier : dict
        The addresses of earlier pages, by their issue times.
    files : sequence of str
        The names of the data files beside the page.
    next_due : Timestamp or None
        When the run that replaces the page is due, if that time is known.
    """

    latest: str = ""
    example: str = ""
    earlier: Mapping[pd.Timestamp, str] = field(default_factory=dict)
    files: Sequence[str] = ()
    next_due: pd.Timestamp | None = None


class OutlookPage:
    """The outlook's HTML page.

    The charts and tables are rendered once. `html` then adds the links, which differ between the current
    page and its archived copy.
    """

    def __init__(self, outlook: Outlook) -> None:
        self._view = View(outlook)
        self._content = self._render(
            "content.html", OURS=OURS, EDGE=sun.EDGE, RADIUS=sun.RADIUS, RISK_STEPS=words.RISK_STEPS
        )

    def anchor(self, region: str) -> str:
        """Return the HTML id of the panel of a region such as "AR 13664", or "" if the region has no panel."""
        regions = [] if self._view.flares is None else self._view.flares.regions
        return next((subject.anchor for subject in regions if subject.name == region), "")

    def html(self, links: Links) -> str:
        """Return the complete HTML document, with the given links."""
        outlook = self._view.outlook
        next_due = links.next_due or outlook.at + _USUAL_STEP
        body = self._render(
            "page.html",
            content=self._content,
            links=links,
            yesterday=self._yesterday(links),
            TRY_EXAMPLES=TRY_EXAMPLES,
        )
        attributes = {
            "data-issued": iso(outlook.at),
            "data-made": now().isoformat(),
            "data-kind": outlook.kind,
            "data-late-from": iso(next_due + _GRACE),
            "data-latest": None if links.latest else "",
        }
        return document(
            self._view.title,
            body,
            styles=[sections.STYLE, asset(__name__, "page.css")],
            scripts=[sections.SCRIPT, asset(__name__, "page.js")],
            head=_FEED_LINK if links.files else "",
            attributes=attributes,
        )

    def _yesterday(self, links: Links) -> pd.Timestamp | None:
        """Return the issue time of the earlier page that the link "Yesterday" opens, or None if there is none."""
        wanted = self._view.outlook.yesterday.time
        near = [time for time in links.earlier if abs(time - wanted) <= _NEAR_YESTERDAY]
        return min(near, key=lambda time: abs(time - wanted), default=None)

    def _render(self, template: str, **values: object) -> Markup:
        return Markup(
            environment().get_template(f"outlook/page/templates/{template}").render(view=self._view, **values)
        )
