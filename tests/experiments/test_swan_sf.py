"""Simulated series, laid out as SWAN-SF is."""

import numpy as np
import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import DataWarning, InputError

MAGNETIC = [
    "TOTUSJH",
    "TOTBSQ",
    "TOTPOT",
    "TOTUSJZ",
    "ABSNJZH",
    "SAVNCPP",
    "USFLUX",
    "TOTFZ",
    "MEANPOT",
    "EPSZ",
    "MEANSHR",
    "SHRGT45",
    "MEANGAM",
    "MEANGBT",
    "MEANGBZ",
    "MEANGBH",
    "MEANJZH",
    "TOTFY",
    "MEANJZD",
    "MEANALP",
    "TOTFX",
    "EPSY",
    "EPSX",
    "R_VALUE",
]
TYPICAL = [
    900,
    1e10,
    2e23,
    2e13,
    90,
    4e12,
    1e22,
    -1e24,
    6e3,
    -0.2,
    30,
    20,
    40,
    90,
    90,
    50,
    0.01,
    1e23,
    0.3,
    0.01,
]
TYPICAL += [1e23, 0.05, 0.05, 3]


def series(harp):
    """Return 30 hours of a HARP. Every second one is stronger, and has an M flare after 28."""
    times = pd.date_range(pd.Timestamp("2031-01-01") + pd.Timedelta(days=3 * harp), periods=150, freq="12min")
    values = (1 + 0.5 * (harp % 2)) * np.random.default_rng(harp).uniform(0.8, 1.2, (150, 24)) * TYPICAL
    table = pd.DataFrame(values, pd.Index(times, name="Timestamp"), MAGNETIC).assign(QUALITY=0, IS_TMFI=True)
    counts = {"CFLARE": 0, "MFLARE": (np.arange(150) == 140) * (harp % 2), "XFLARE": 0}
    return table.assign(**counts, MFLARE_LABEL="None", XR_MAX=1e-6)


def write_instances(folder, harps, colon=":"):
    for harp in harps:
        for first in (20, 25, 30, 85):
            rows = series(harp).iloc[first : first + 60]
            strongest = (
                f"M{harp % 9 + 1}.0@{harp}:Primary" if harp % 2 else ["FQ", "C9.9@7:Secondary"][harp % 4 // 2]
            )
            name = f"{strongest}_ar{harp}_s{rows.index[0].isoformat()}_e{rows.index[-1].isoformat()}.csv"
            path = (
                folder
                / f"partition{1 + harp // 12}"
                / ("FL" if harp % 2 else "NF")
                / name.replace(":", colon)
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            rows.to_csv(path, sep="\t")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_instances(tmp_path_factory.mktemp("swan"), range(36), colon="_")


def test_each_instance_is_a_case_with_its_own_rows(folder):
    trial = flares.make_trial(folder, keywords=["totfz", "R_VALUE"])
    table, windows = trial.table(), trial.windows(steps=62, cadence="12min")
    assert table["label"].tolist() == (table["harpnum"] % 2).tolist()
    assert len(table) == 144
    for place, first in enumerate((20, 25, 30, 85)):
        rows = series(5)[["TOTFZ", "R_VALUE"]].iloc[[first, first, *range(first, first + 60)]]
        assert table["issue_time"][20 + place] == rows.index[-1]
        np.testing.assert_allclose(windows[20 + place], rows, rtol=1e-6)


def test_each_partition_is_tested_after_the_earlier_ones(folder):
    trial = flares.make_trial(folder)
    assert [(fold.name, fold.train.sum(), fold.test.sum()) for fold in trial.folds] == [
        ("partition2", 48, 48),
        ("partition3", 96, 48),
    ]
    assert [fold.train.sum() for fold in flares.make_trial(folder, folds="partition").folds] == [96] * 3
    assert trial.outcome == "M or stronger within 24 h"


@pytest.mark.parametrize(("flare_class", "harps"), [("C", 27), ("M5", 10)])
def test_another_class_comes_from_the_names(folder, flare_class, harps):
    assert flares.make_trial(folder, flare_class=flare_class).cases.labels.sum() == 4 * harps


def test_compare_and_rank_by_command(folder, heliaster, tmp_path):
    parts = ["--sharp", folder / "partition1", "--sharp", folder / "partition3"]
    assert (
        heliaster("flares", "compare", *parts, "--method", "logistic", "--out", tmp_path / "s.csv").code == 0
    )
    assert pd.read_csv(tmp_path / "s.csv")["auc"][0] > 0.95
    assert heliaster("flares", "rank", *parts, "--out", tmp_path / "k.csv").code == 0
    assert set(pd.read_csv(tmp_path / "k.csv")["keyword"]) == set(MAGNETIC)


def test_a_model_is_trained_on_instances(folder):
    model = flares.train(folder, method="logistic", keywords=["TOTBSQ"], steps=60, step_minutes=12)
    assert [str(target) for target in model.method.targets] == ["M24"]


def test_empty_and_damaged_instances(tmp_path):
    write_instances(tmp_path, range(4))
    last = max(tmp_path.glob("*/FL/*_ar3_*"))
    blank = pd.read_csv(last, sep="\t")
    for path in tmp_path.glob("*/FL/*_ar3_*"):
        pd.read_csv(path, sep="\t").assign(TOTPOT=np.nan).to_csv(path, sep="\t", index=False, na_rep="NaN")
    with pytest.warns(DataWarning, match="Left out 4 of 16"):
        assert len(flares.rank(tmp_path, keywords=["TOTPOT"]).table) == 1
    last.write_text(blank.to_csv(sep="\t", index=False)[:5000])
    with pytest.raises(InputError, match="not a whole SWAN-SF instance"):
        flares.rank(tmp_path)


def test_what_the_names_cannot_tell_is_refused(folder):
    with pytest.raises(InputError, match="labelled for 24 hours"):
        flares.make_trial(folder, horizon_h=48)
    with pytest.raises(InputError, match="Unpack it, and give its folder"):
        flares.make_trial("partition1_instances.tar.gz")


def test_whole_series_are_labelled_by_their_own_flare_counts(tmp_path):
    for harp in range(1, 5):
        series(harp).to_csv(tmp_path / f"{harp}.csv", sep="\t")
    table = flares.make_trial(tmp_path, horizon_h=6, every="1h", split="regions", folds=2).table()
    hours = (table["issue_time"] - table.groupby("harpnum")["issue_time"].transform("min")) / pd.Timedelta(
        "1h"
    )
    assert hours.max() == 23
    assert table["label"].tolist() == ((table["harpnum"] % 2 == 1) & (hours >= 22)).tolist()
    assert "MFLARE" not in table


def test_instances_with_fewer_keywords_are_read_with_those_that_they_have(tmp_path):
    write_instances(tmp_path, range(8))
    for path in tmp_path.rglob("*.csv"):
        pd.read_csv(path, sep="\t").drop(columns=["TOTBSQ", "EPSZ"]).to_csv(path, sep="\t", index=False)
    table = flares.make_trial(tmp_path, split="regions", folds=2).table()
    assert len(table) == 32
    assert "TOTFZ" in table
    assert "TOTBSQ" not in table
    with pytest.raises(InputError, match="no column TOTBSQ"):
        flares.make_trial(tmp_path, keywords=["TOTBSQ"], split="regions", folds=2)
