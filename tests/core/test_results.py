"""What every subject's plots, tables, warnings and folders have in common."""

import pandas as pd
import pytest
from astropy.table import Table
from matplotlib.figure import Figure

from heliaster.core.files import walk
from heliaster.core.plotting import new_figure
from heliaster.errors import InputError, StaleDataWarning, warn
from heliaster.tables import describe, write_table


def test_panels_share_the_place_of_a_users_axes():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    place = right.get_position()
    owner, (upper, lower) = new_figure(2, ax=right)
    assert owner is figure and upper is right
    assert (upper.get_position().y1, lower.get_position().y0) == pytest.approx((place.y1, place.y0))
    assert new_figure(ax=left)[1] is left
    with pytest.raises(InputError, match="3 panels"):
        new_figure(3, ax=[left, right])


@pytest.mark.parametrize("suffix", [".ecsv", ".fits"])
def test_astropy_reads_units_descriptions_and_the_model(suffix, tmp_path):
    columns = {"teff": ("K", "effective temperature"), "absent": ("m", "")}
    frame = describe(pd.DataFrame({"teff": [5772.0], "flags": ["low_snr"]}), columns, model="paper 12ab")
    write_table(frame, path := tmp_path / f"stars{suffix}")
    table = Table.read(path)
    assert (table["teff"].unit, table["teff"].description) == ("K", "effective temperature")
    assert {key.lower(): value for key, value in table.meta.items()}["model"] == "paper 12ab"


def test_a_warning_points_at_the_users_line():
    with pytest.warns(StaleDataWarning) as caught:
        warn("old", StaleDataWarning)
    assert caught[0].filename == __file__


def test_a_walk_skips_hidden_names_and_visits_a_linked_folder_once(tmp_path):
    for name in ("b.FITS", "._b.fits", "notes.txt", "a/c.fits", ".trash/d.fits"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert list(walk(tmp_path, (".fits",))) == [str(tmp_path / "b.FITS"), str(tmp_path / "a" / "c.fits")]
