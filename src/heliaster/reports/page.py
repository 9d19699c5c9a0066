"""One HTML page that needs no other file. Whatever is added to it is escaped."""

import base64
import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from heliaster import __version__
from heliaster.core.files import PathLike, write_text
from heliaster.tables.display import display_cells

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("heliaster.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Page:
    """A report, built from top to bottom."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title, self.subtitle = title, subtitle
        self._blocks: list[dict[str, Any]] = []

    def heading(self, text: str, level: int = 2) -> None:
        self._blocks.append({"kind": "heading", "text": text, "level": level})

    def text(self, text: str) -> None:
        self._blocks.append({"kind": "text", "text": text})

    def notice(self, text: str) -> None:
        """Add a caveat that the reader must not miss."""
        self._blocks.append({"kind": "notice", "text": text})

    def table(self, frame: pd.DataFrame, formats: Mapping[str, str] | None = None) -> None:
        """Add the columns of `frame`. `formats` maps a column to a format specification such as ".0%"."""
        numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
        rows = display_cells(frame, formats)
        self._blocks.append({"kind": "table", "header": list(frame), "numeric": numeric, "rows": rows})

    def figure(self, figure: "Figure", caption: str) -> None:
        """Add a plot. The caption is also its alternative text."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=130)
        image = base64.b64encode(buffer.getvalue()).decode()
        self._blocks.append({"kind": "figure", "image": image, "text": caption})

    def html(self) -> str:
        template = TEMPLATES.get_template("page.html")
        return template.render(page=self, blocks=self._blocks, version=__version__)

    def write(self, path: PathLike) -> None:
        write_text(path, self.html())
