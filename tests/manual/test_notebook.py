"""The tour runs in a fresh Jupyter kernel, and shows its pictures."""

import nbformat
from nbclient import NotebookClient

from tests.manual.blocks import ROOT


def test_each_plot_shows_once(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorials" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": tmp_path}}).execute()
    plots = [cell for cell in notebook.cells if cell.cell_type == "code" and "plot" in cell.source]
    pictures = [sum("image/png" in output.get("data", {}) for output in cell.outputs) for cell in plots]
    assert len(plots) >= 3 and pictures == [1] * len(plots)
