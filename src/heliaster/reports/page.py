"""A report: one HTML file, built from top to bottom out of the kit's parts. All text is escaped."""

import base64
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from heliaster.core.files import PathLike, write_text
from heliaster.reports.kit.chart import Chart
from heliaster.reports.kit.document import KIT, asset, document, library, macros
from heliaster.reports.kit.tables import search_settings, table_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class _Section:
    """A card of the page or, if it is not `framed`, markup that brings its own cards."""

    title: str = ""
    anchor: str = ""
    blocks: list[Markup] = field(default_factory=list)
    framed: bool = True


class Page:
    """A report. Each heading of level 2 starts a card, and what comes before the first is the opening card.

    Examples
    --------
    >>> page = Page("Flares of 2024", "From SWPC's list.")
    >>> page.finding("There were 54 X flares.")
    >>> page.table(pd.DataFrame({"Class": ["X"], "Flares": [54]}))
    >>> "54 X flares" in page.html()
    True
    """

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title = title
        self.subtitle = subtitle
        self._sections = [_Section()]
        self._warnings: list[str] = []
        self._notes: list[str] = []
        self._notices: list[str] = []
        self._styles: list[str] = []
        self._scripts: list[str] = []
        self._imports: dict[str, str] = {}
        self._parts = macros("reports/kit/templates/report.html")

    def heading(self, text: str, level: int = 2) -> None:
        """Start a card or, with level 3, a part of the present card."""
        if level > 2:
            self.add(Markup("<h3>{}</h3>").format(text))
            return
        anchor = re.sub(r"\W+", "-", text.lower()).strip("-")
        if any(section.anchor == anchor for section in self._sections):
            anchor += f"-{len(self._sections)}"
        self._sections.append(_Section(text, anchor))

    def finding(self, text: str) -> None:
        """Add the sentence that answers the reader's question, in large type."""
        self.add(Markup('<p class="lead">{}</p>').format(text))

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self.add(Markup("<p>{}</p>").format(text))

    def notice(self, text: str) -> None:
        """Add, at this place, a caveat that the reader must not miss."""
        self._notices.append(text)
        self.add(Markup('<p class="banner">{}</p>').format(text))

    def warn(self, warnings: Iterable[str], notes: Iterable[str] = ()) -> None:
        """Put `warnings` at the top of the page, unless a notice repeats them, and `notes` on the inputs at its end."""
        self._warnings += warnings
        self._notes += notes

    def table(
        self, frame: pd.DataFrame, formats: Mapping[str, str] | None = None, *, bars: Collection[str] = ()
    ) -> None:
        """Add the columns of `frame`. A missing value is drawn as a dash that says "Not known".

        Parameters
        ----------
        formats : maps a column to a format specification such as ".0%".
        bars : the columns whose values are also drawn as bars.
        """
        self.add(self._parts.table(table_of(frame, formats, bars)))

    def searchable_table(
        self,
        frame: pd.DataFrame,
        formats: Mapping[str, str] | None = None,
        *,
        name: str,
        hidden: Collection[str] = (),
        filters: Sequence[str] = (),
        rows_shown: int = 10,
    ) -> None:
        """Add a long table that can be searched, sorted and paged. It adds 0.8 MB to the page, for DataTables.

        A click on a row, or Enter, sends the row's index label in a `choose` event.

        Parameters
        ----------
        name : the id of the table's element.
        hidden : columns that are searched but not shown.
        filters : columns of words, with spaces between. Each gets a menu that keeps the rows with one word.
        """
        self._imports["datatables"] = library("itables", "itables/html/dt_bundle.js")
        self.script(asset(KIT, "searching.js"))
        settings = search_settings(frame, formats, hidden, filters, rows_shown)
        self.add(self._parts.searchable_table(name, settings))

    def chart(self, *charts: Chart, caption: str = "") -> None:
        """Add charts under their titles. Several stand side by side where there is room."""
        self.add(self._parts.charts(charts, caption))

    def zoom_chart(self, name: str) -> None:
        """Add an empty element with the id `name`, into which the page's script draws with `zoomChart`."""
        self.script(library("mpld3", "mpld3/js/d3.v5.min.js"))
        self.script(asset(KIT, "zooming.js"))
        self.add(Markup('<div class="zoom" id="{}"></div>').format(name))

    def figure(self, figure: "Figure", caption: str) -> None:
        """Add a Matplotlib figure as a picture. This is for images, such as magnetograms: values go in a `chart`."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=130)
        self.add(self._parts.picture(base64.b64encode(buffer.getvalue()).decode(), caption))

    @contextmanager
    def folded(self, summary: str) -> Iterator[None]:
        """Fold what is added within the `with` block away, behind one line that opens it."""
        blocks = self._card().blocks
        start = len(blocks)
        yield
        blocks[start:] = [self._parts.folded(summary, blocks[start:])]

    @contextmanager
    def within(self, cards: Callable[[list[Markup]], Markup]) -> Iterator[None]:
        """Hand what is added within the `with` block to a macro that lays it out in cards of its own."""
        self._sections.append(_Section())
        yield
        self.add_cards(cards(self._sections.pop().blocks))

    def add(self, markup: Markup) -> None:
        """Add markup of your own to the present card."""
        self._card().blocks.append(markup)

    def add_cards(self, markup: Markup) -> None:
        """Add markup that brings its own cards."""
        self._sections.append(_Section(blocks=[markup], framed=False))

    def data(self, name: str, content: object) -> None:
        """Embed `content` as JSON, which the page's script reads with `pageData(name)`. It must hold no NaN."""
        self.add(self._parts.data(name, content))

    def script(self, code: str) -> None:
        """Add JavaScript, once. It runs before the body is read, so wait for DOMContentLoaded."""
        if code not in self._scripts:
            self._scripts.append(code)

    def style(self, rules: str) -> None:
        """Add CSS, once."""
        if rules not in self._styles:
            self._styles.append(rules)

    def html(self) -> str:
        """Return the whole page."""
        warnings = [text for text in dict.fromkeys(self._warnings) if text not in self._notices]
        sections = [section for section in self._sections if section.title or section.blocks]
        body = self._parts.report(self.title, self.subtitle, warnings, sections, dict.fromkeys(self._notes))
        return document(self.title, body, styles=self._styles, scripts=self._scripts, imports=self._imports)

    def write(self, path: PathLike) -> None:
        """Write the page to a file."""
        write_text(path, self.html())

    def _card(self) -> _Section:
        if not self._sections[-1].framed:
            self._sections.append(_Section())
        return self._sections[-1]
