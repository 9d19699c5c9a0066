"""`Page`, which builds a one-file HTML report from headings, text, tables and charts. All text is escaped."""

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
    """One section of a page. A `framed` section is drawn as a card, and any other holds its own cards' markup."""

    title: str = ""
    anchor: str = ""
    blocks: list[Markup] = field(default_factory=list)
    framed: bool = True


class Page:
    """An HTML report, which is built from top to bottom by calling its methods.

    The page is a column of cards, which are boxes that hold text, tables and charts. Each heading of level
    2 starts a new card. Anything that is added before the first heading goes into an opening card with no
    title.

    Parameters
    ----------
    title : str
        The page's title.
    subtitle : str, optional
        A line under the title, such as the source of the data.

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
        """Add a heading. Level 2 starts a new card, and level 3 starts a subsection within the current card."""
        if level > 2:
            self.add(Markup("<h3>{}</h3>").format(text))
            return
        anchor = re.sub(r"\W+", "-", text.lower()).strip("-")
        if any(section.anchor == anchor for section in self._sections):
            anchor += f"-{len(self._sections)}"
        self._sections.append(_Section(text, anchor))

    def finding(self, text: str) -> None:
        """Add the report's main result as a sentence in large type."""
        self.add(Markup('<p class="lead">{}</p>').format(text))

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self.add(Markup("<p>{}</p>").format(text))

    def notice(self, text: str) -> None:
        """Add a highlighted caveat at the current place on the page."""
        self._notices.append(text)
        self.add(Markup('<p class="banner">{}</p>').format(text))

    def warn(self, warnings: Iterable[str], notes: Iterable[str] = ()) -> None:
        """Show `warnings` at the top of the page, and `notes` on how the inputs were read at the bottom.

        A warning is left out if the page has a notice with the same text.
        """
        self._warnings += warnings
        self._notes += notes

    def table(
        self, frame: pd.DataFrame, formats: Mapping[str, str] | None = None, *, bars: Collection[str] = ()
    ) -> None:
        """Add a table. A missing value is shown as a dash.

        Parameters
        ----------
        frame : DataFrame
            The table. Its column names are the headings, and its index is not shown.
        formats : dict, optional
            A format specification, such as ".0%", for each column that needs one.
        bars : collection of str, optional
            The columns whose values are also drawn as bars.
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
        """Add a long table that the reader can search, sort and page through.

        The DataTables library draws the table, and adds 0.8 MB to the page. Choosing a row with a click or
        Enter sends a JavaScript `choose` event with the row's index label.

        Parameters
        ----------
        frame, formats
            As for `table`.
        name : str
            The HTML id of the table.
        hidden : collection of str, optional
            The columns that are searched but not shown.
        filters : sequence of str, optional
            Columns whose cells hold words separated by spaces, such as flags. Each column gets a menu that
            keeps only the rows with a chosen word.
        rows_shown : int
            The number of rows on each page of the table.
        """
        self._imports["datatables"] = library("itables", "itables/html/dt_bundle.js")
        self.script(asset(KIT, "searching.js"))
        settings = search_settings(frame, formats, hidden, filters, rows_shown)
        self.add(self._parts.searchable_table(name, settings))

    def chart(self, *charts: Chart, caption: str = "") -> None:
        """Add one or more charts with their titles. They are placed side by side if the window is wide enough."""
        self.add(self._parts.charts(charts, caption))

    def zoom_chart(self, name: str) -> None:
        """Add an empty element with the HTML id `name`, in which the page's script can draw a `zoomChart`."""
        self.script(library("mpld3", "mpld3/js/d3.v5.min.js"))
        self.script(asset(KIT, "zooming.js"))
        self.add(Markup('<div class="zoom" id="{}"></div>').format(name))

    def figure(self, figure: "Figure", caption: str) -> None:
        """Add a Matplotlib figure as a PNG image. Use this for images such as magnetograms, and `chart` for plots."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=130)
        self.add(self._parts.picture(base64.b64encode(buffer.getvalue()).decode(), caption))

    @contextmanager
    def folded(self, summary: str) -> Iterator[None]:
        """Put everything that is added within the `with` block into a collapsed section, labelled `summary`."""
        blocks = self._card().blocks
        start = len(blocks)
        yield
        blocks[start:] = [self._parts.folded(summary, blocks[start:])]

    @contextmanager
    def within(self, cards: Callable[[list[Markup]], Markup]) -> Iterator[None]:
        """Lay out everything that is added within the `with` block by the template macro `cards`.

        The macro receives the list of added HTML blocks, and returns the HTML of one or more cards.
        """
        self._sections.append(_Section())
        yield
        self.add_cards(cards(self._sections.pop().blocks))

    def add(self, markup: Markup) -> None:
        """Add raw HTML to the current card."""
        self._card().blocks.append(markup)

    def add_cards(self, markup: Markup) -> None:
        """Add raw HTML that consists of complete cards."""
        self._sections.append(_Section(blocks=[markup], framed=False))

    def data(self, name: str, content: object) -> None:
        """Embed `content` as JSON, which the page's script reads with `pageData(name)`. NaN is not allowed."""
        self.add(self._parts.data(name, content))

    def script(self, code: str) -> None:
        """Add JavaScript, unless the page already has the same code.

        The code runs before the page's body is parsed, so it should wait for DOMContentLoaded.
        """
        if code not in self._scripts:
            self._scripts.append(code)

    def style(self, rules: str) -> None:
        """Add CSS, unless the page already has the same rules."""
        if rules not in self._styles:
            self._styles.append(rules)

    def html(self) -> str:
        """Return the complete HTML document."""
        warnings = [text for text in dict.fromkeys(self._warnings) if text not in self._notices]
        sections = [section for section in self._sections if section.title or section.blocks]
        body = self._parts.report(self.title, self.subtitle, warnings, sections, dict.fromkeys(self._notes))
        return document(self.title, body, styles=self._styles, scripts=self._scripts, imports=self._imports)

    def write(self, path: PathLike) -> None:
        """Write the page to a file."""
        write_text(path, self.html())

    def _card(self) -> _Section:
        """Return the card that new content goes into, and start a card if the last section is not one."""
        if not self._sections[-1].framed:
            self._sections.append(_Section())
        return self._sections[-1]
