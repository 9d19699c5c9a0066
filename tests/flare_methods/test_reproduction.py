import numpy as np
import pandas as pd
import pytest

from heliaster.flares.comparison.trial import make_trial
from heliaster.papers.flare_lstm import protocol as flare_lstm
from heliaster.papers.flare_lstm.cases import solar_storm2_trial
from heliaster.papers.flare_lstm.plots import figures
from tests.browser import assert_sound
from tests.paper_data import write_flare_folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_flare_folder(tmp_path_factory.mktemp("flares"), 30)


def test_quick_run_writes_tables_plots_and_page(heliaster, visit, folder, tmp_path):
    pytest.importorskip("torch")
    assert heliaster("reproduce", "flare-lstm", "--data", folder, "--quick", "--out", tmp_path).code == 0
    scores = pd.read_csv(tmp_path / "scores.csv", index_col=["split", "method"])
    assert scores.groupby("split", sort=False).size().tolist() == [8, 6, 6]
    assert scores.at[("SOLAR-STORM2", "logistic"), "auc"] > 0.9
    assert scores.at[("region-disjoint", "logistic"), "auc"] > 0.6
    inflation = scores.loc["within regions", "tss"] - scores.loc["region-disjoint", "tss"]
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "inflation.csv")["tss_difference"], inflation, atol=1e-9
    )
    assert {path.stem for path in tmp_path.glob("*.png")} == {"ranking", "roc", "inflation", "cases"}
    page = visit(tmp_path / "report.html")
    assert all(text in page.inner_text("main") for text in ("0.7402", "74.83%", "quick run", "simulated"))
    mean_tss = pd.read_csv(tmp_path / "seeds.csv")["tss"].mean()
    assert f"true skill statistic is {mean_tss:.3f}" in page.locator(".lead").first.inner_text()
    assert_sound(page)


def test_the_plots_name_every_method_and_show_whole_windows(folder):
    pytest.importorskip("torch")
    result = flare_lstm.reproduce(folder, quick=True)
    legend = [text.get_text() for text in figures(result)["roc"].axes[0].get_legend().get_texts()]
    assert {"lstm", "svm", "ensemble", "lstm, as published"} <= {name.split(" (")[0] for name in legend}
    assert (result.illustrated.samples.days_tracked() >= 1).all()


def test_a_wrong_folder_gets_one_line(heliaster, tmp_path):
    result = heliaster("reproduce", "flare-lstm", "--data", tmp_path, "--out", tmp_path)
    assert result.code == 1
    assert "train.parquet" in result.err
    assert not list(tmp_path.iterdir())


def test_labels_stay_with_their_rows(folder):
    cases = solar_storm2_trial(folder).cases
    np.testing.assert_array_equal(cases.labels, cases.samples.latest(["TOTPOT"])["TOTPOT"] > 5e23)


def test_a_tenth_of_every_region_is_tested(simulated):
    cases = make_trial(*simulated).cases
    tested, held_out = flare_lstm._tenths_of_each_region(cases)
    counts = pd.Series(tested).groupby(cases.groups).agg(["sum", "size"])
    assert (counts["sum"] - counts["size"] / 10).abs().max() < 1
    assert not (tested & held_out).any()


def test_the_real_test_rows_are_all_there(data):
    trial = solar_storm2_trial(data / "flares")
    train, test = (trial.cases[rows] for rows in trial.splits()[0])
    assert (len(train), len(test), test.labels.sum()) == (59_706 - 1_582, 14_104, 154)
