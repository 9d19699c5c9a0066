"""The browser of a catalogue and the pages of scores, on simulated stars and in Chromium."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from heliaster import spectra
from heliaster.errors import DataWarning
from heliaster.papers.spectra_krr import page as paper_page
from heliaster.papers.spectra_krr.protocol import Reproduction
from heliaster.reports.spectra import browser as browser_module
from heliaster.reports.spectra import held
from heliaster.reports.spectra.catalogue import catalogue_page
from heliaster.reports.spectra.kiel import kiel_chart
from heliaster.reports.spectra.names import StarNames
from heliaster.spectra.examples.simulation import write_simulated_survey
from heliaster.spectra.io.catalogue import Catalogue
from tests.browser import MARKUP, layout_faults

EMITTER = 217


@pytest.fixture(scope="module")
def sample(unseen):
    """300 spectra: star217 has H-alpha in emission, the last but one has markup for a name, and the last is broken."""
    stars = [
        replace(unseen[0][number % 120], file=f"night/star{number}.fits", obsid=7000 + number)
        for number in range(300)
    ]
    emitter = stars[EMITTER]
    line = np.exp(-0.5 * ((emitter.wavelength / (1 + emitter.rv / 299_792) - 6564.6) / 3) ** 2)
    stars[EMITTER] = replace(emitter, flux=np.float32(emitter.flux + line))
    stars[-2] = replace(stars[-2], file=f"night/{MARKUP}.fits")
    stars[-1] = spectra.Spectrum.unreadable("night/broken.fits", f"The file is cut short. {MARKUP}")
    return stars


@pytest.fixture(scope="module")
def rows(sample, model):
    return model.predict(sample)


@pytest.fixture(scope="module")
def catalogue():
    aliases = {"obsid": [7001, 7012, 7000 + EMITTER], MARKUP: ["Vega", "HD 12", "Gamma Cas"]}
    return Catalogue(pd.DataFrame(aliases | {"parallax": [130.2, 12.0, 5.9]}))


def write_page(path, sample, rows, model, **options):
    catalogue_page(rows, model, partial(spectra.read_spectra, sample), **options).write(path)
    return path


def choose(page, name):
    page.get_by_label("Search the table").fill(name)
    page.locator("#stars tbody tr").click()
    shown = page.inner_text("#stars tbody td")
    page.wait_for_function("(name) => document.getElementById('star-name').textContent === name", arg=shown)


def test_a_flagged_star_among_300_is_found_opened_and_zoomed(visit, tmp_path, sample, rows, model, catalogue):
    path = write_page(tmp_path / "stars.html", sample, rows, model, catalogue=catalogue, chosen=["star1"])
    assert path.stat().st_size < 10e6
    page = visit(path, reduced_motion="reduce")
    page.wait_for_selector("#spectrum path.data")
    assert page.inner_text("#star-name") == "star1"

    choose(page, "gamma cas")
    assert page.inner_text("#star-name") == "star217"
    assert f"{rows['teff'][EMITTER]:.0f} ± {rows['teff_err'][EMITTER]:.0f} K" in page.inner_text(
        "#star-values"
    )
    assert "hydrogen or calcium lines are in emission" in page.inner_text("#star-flags")
    page.get_by_role("button", name="H-alpha").click()
    assert page.get_attribute("#spectrum", "data-span") == "6499.6 6629.6"
    page.locator("#spectrum .chart").first.hover()
    reading = {
        name: float(value)
        for name, _, value in (line.rpartition(" ") for line in page.inner_text("#tip").split("\n"))
    }
    pixels = model.model_spectrum(sample[EMITTER])
    peak = pixels.loc[(pixels["wavelength"] - reading["Rest wavelength in vacuum (Å)"]).abs().idxmin()]
    assert peak["flux"] > 1.3
    assert [reading["data"], reading["model"]] == pytest.approx([peak["flux"], peak["model"]], abs=0.001)

    choose(page, "night/broken.fits")
    assert f"The file is cut short. {MARKUP}" in page.inner_text("#star-flags")
    assert page.locator("#spectrum").is_hidden()
    choose(page, "7298")
    assert (page.inner_text("#star-name"), page.locator("img").count()) == (MARKUP, 0)
    assert page.get_attribute("#spectrum", "data-span") == "6499.6 6629.6"

    page.get_by_label("Search the table").fill("")
    emitters = rows[rows["flags"].str.contains("emission")]
    page.locator("#stars select").select_option(label=f"emission ({len(emitters)})")
    page.locator("#kiel .chart").press("Home")
    page.locator("#kiel .chart").press("Enter")
    hottest = emitters["teff"].round().idxmax()
    page.wait_for_selector(f"#star-name:text-is('star{hottest}')")
    page.locator("#stars select").select_option(index=0)
    page.keyboard.press("Escape")
    assert layout_faults(page) == []


def test_a_page_that_cannot_hold_all_says_so(visit, tmp_path, sample, rows, model, monkeypatch):
    monkeypatch.setattr(held, "MOST_SPECTRA", 2)
    monkeypatch.setattr(browser_module, "MOST_ROWS", 100)
    page = visit(write_page(tmp_path / "stars.html", sample, rows, model, chosen=["7005"]))
    first, second, third, *_ = map(
        int, page.locator("#stars tbody tr").evaluate_all("(rows) => rows.map((row) => row.dataset.key)")
    )
    assert first == 5
    assert not rows["good"][second]
    assert "lists 100 of the 300 rows" in page.inner_text("#star")
    assert "holds 2 of the 299 measured spectra" in page.inner_text("#star")
    choose(page, str(7000 + third))
    assert f'--show "star{third}"' in page.inner_text("#star-absent")


@pytest.mark.parametrize(
    ("name", "row"),
    [("star1", 1), ("star1.fits", 1), ("./night/star1.fits", 1), ("7001", 1), ("vega", 1), ("HD12", 12)],
)
def test_a_star_is_chosen_by_any_whole_name(rows, catalogue, name, row):
    assert StarNames.of(rows, catalogue).rows_called(name).tolist() == [row]


@pytest.mark.parametrize("name", ["star", "tar1", "700", "130.2"])
def test_part_of_a_name_or_a_measurement_chooses_no_star(rows, catalogue, name):
    with pytest.warns(DataWarning, match=f"No spectrum is called {name}"):
        assert StarNames.of(rows, catalogue).rows_called(name).empty


def test_chosen_rows_come_first_and_then_each_kind_of_flag_in_turn():
    flags = pd.Series(["", "", "low_snr", "low_snr", "emission", ""])
    rows = pd.DataFrame({"flags": flags, "good": flags == ""})
    misfit = pd.Series([1, 2, 9, 8, 0.5, 0.1])
    assert held.by_interest(rows, pd.Index([5]), misfit).tolist() == [5, 2, 4, 3, 1, 0]


def test_rows_that_share_a_name_keep_their_own_spectra(unseen, model):
    visits = [replace(spectrum, file="Vega") for spectrum in unseen[0][:2]]
    files, second = pd.Series(["Vega", "Vega"]), pd.Index([1])
    among_both = held.held_spectra(files, second, model, partial(spectra.read_spectra, visits))
    alone = held.held_spectra(files[1:], second, model, partial(spectra.read_spectra, visits[1:]))
    assert list(among_both["pixels"]) == ["1"]
    assert among_both == alone


def test_a_model_of_other_labels_gets_a_diagram_of_those(rows):
    chart = kiel_chart(rows.assign(age=np.arange(300)), ["age"])
    assert (chart.x.title, chart.y.title) == ("age", "S/N")


def test_an_evaluation_opens_with_its_finding_and_warns_of_training_stars(
    heliaster, visit, model_file, tmp_path
):
    write_simulated_survey(tmp_path / "seen", 10)
    options = [
        "--labels",
        tmp_path / "seen/labels.csv",
        "--model",
        model_file,
        "--out",
        tmp_path / "scores.csv",
    ]
    heliaster("spectra", "evaluate", tmp_path / "seen", *options, "--report", tmp_path / "scores.html")
    teff = pd.read_csv(tmp_path / "scores.csv").iloc[0]
    page = visit(tmp_path / "scores.html")
    assert "The model was trained on 10 of these spectra" in page.locator(".banner").first.inner_text()
    assert page.inner_text(".lead").startswith(
        f"On 10 spectra, the mean absolute error is {teff['mae']:,.0f} K in Teff"
    )
    table = page.locator("table").first
    scores = dict(
        zip(
            *(table.locator("tr").nth(row).locator("th, td").all_inner_texts() for row in (0, 1)), strict=True
        )
    )
    assert scores["Label"] == "Teff (K)"
    assert float(scores["Standard deviation"]) == pytest.approx(teff["std"], rel=0.01)
    assert layout_faults(page) == []


def test_the_paper_s_page_opens_with_its_finding(visit, tmp_path):
    known = pd.DataFrame({"teff": [5000, 6000.0], "logg": [2, 4.0], "feh": [-1, 0.0]})
    splits = pd.MultiIndex.from_product([["krr", "svr"], [1, 2], known], names=["method", "split", "label"])
    scores = splits.to_frame(index=False).assign(mae=np.repeat([100, 120, 150, 170], 3), mse=1.0)
    first_split = dict.fromkeys(["krr", "svr"], (1.01 * known).join(known.add_suffix("_true")))
    refit = pd.DataFrame({"label": known.columns, "mae_pca_once": 1.0, "mae_pca_per_split": 1.0})
    paper_page.page(Reproduction(2, False, scores, first_split, refit)).write(tmp_path / "paper.html")
    page = visit(tmp_path / "paper.html")
    assert "110 K with kernel ridge and 160 K with support vector regression" in page.inner_text(".lead")
    assert layout_faults(page) == []
