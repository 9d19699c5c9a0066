import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from heliaster import spectra
from heliaster.tables import read_table


def visits(count, **cells):
    usual = {
        "file": [f"{visit}.fits" for visit in range(count)],
        "obsid": range(count),
        "ra": 10.0,
        "dec": 20.0,
    }
    usual |= {"mjd": 60000.0, "rv": 5.0, "rv_err": 4.0, "teff": 5000.0, "teff_err": 100.0, "snr": 20.0}
    return pd.DataFrame(usual | {"good": True, "flags": ""} | cells)


@pytest.mark.parametrize(("count", "error"), [(1, 100), (2, 86.6), (1000, 70.7)])
def test_errors_shrink_to_the_floor_and_no_further(count, error):
    # At S/N 20, half of the variance is the floor.
    (star,) = spectra.per_star(visits(count)).itertuples()
    assert (star.visits, star.teff) == (count, pytest.approx(5000))
    assert star.teff_err == pytest.approx(error, abs=0.1)


def test_means_are_rounded_as_the_visits_are():
    rows = visits(3, teff=[5000.1, 5010.2, 5033.7], teff_err=[80.3, 90.1, 77.7])
    rows.insert(list(rows).index("snr"), "feh", [-0.1234, -0.2, -0.3011])
    rows.insert(list(rows).index("snr"), "feh_err", [0.0512, 0.06, 0.07])
    (star,) = spectra.per_star(rows).itertuples()
    assert (star.teff, star.teff_err) == (round(star.teff, 1), round(star.teff_err, 1))
    assert (star.feh, star.feh_err) == (round(star.feh, 4), round(star.feh_err, 4))
    assert star.feh != round(star.feh, 2)


def test_flagged_visits_give_velocities_but_no_labels_beside_good_ones():
    rows = visits(2, teff=[5000, 9000], rv=[0.0, 40.0], good=[True, False], flags=["", "composite"])
    (star,) = spectra.per_star(rows).itertuples()
    assert (star.teff, star.good, star.flags) == (pytest.approx(5000), True, "")
    assert (star.rv, star.rv_err, star.rv_chi2, star.rv_range, star.rv_variable) == (20, 20, 50, 40, True)
    (star,) = spectra.per_star(rows.assign(good=False, flags=["low_snr", "low_snr composite"])).itertuples()
    assert (star.teff, star.good, star.flags) == (pytest.approx(7000), False, "low_snr composite")


def test_any_labels_are_combined_and_may_be_partly_missing():
    rows = visits(4, star_id=[1, 1, 2, 2])
    for name, values in {
        "mg_fe_err": [0.1, np.nan, np.nan, np.nan],
        "mg_fe": [0.3, np.nan, np.nan, np.nan],
    }.items():
        rows.insert(list(rows).index("snr"), name, values)
    stars = spectra.per_star(rows)
    np.testing.assert_allclose(
        stars[["teff", "mg_fe", "mg_fe_err"]], [[5000, 0.3, 0.1], [5000, np.nan, np.nan]]
    )
    evaluation = spectra.Evaluation(rows.assign(star=rows["star_id"], mg_fe_true=0.2), ["teff", "mg_fe"])
    assert evaluation.overall()[["label", "spectra"]].to_numpy().tolist() == [["mg_fe", 1]]
    assert evaluation.repeats()["label"].tolist() == ["teff", "rv"]


def test_constant_velocities_are_called_variable_once_in_a_thousand():
    generator, count = np.random.default_rng(0), 30_000
    errors = generator.uniform(2, 10, count)
    rows = visits(count, star_id=np.arange(count) // 3, rv=generator.normal(0, errors), rv_err=errors)
    stars = spectra.per_star(rows.assign(ra=np.nan))
    assert stars["rv_chi2"].mean() == pytest.approx(1, abs=0.03)
    assert 3 <= stars["rv_variable"].sum() <= 20


def test_stars_are_told_apart_by_position_and_a_copy_is_no_visit():
    rows = visits(4, obsid=[1, 1, 2, 3], dec=[20, 20, 20 + 1 / 3600, 20 + 9 / 3600], rv=[5, 5, 5, np.nan])
    stars = spectra.per_star(rows)
    assert stars["visits"].tolist() == [2, 1]
    assert not stars["rv_variable"].any()


@pytest.mark.parametrize("suffix", ["csv", "fits", "vot"])
def test_good_selects_rows_of_a_saved_catalogue(heliaster, survey, model_file, tmp_path, suffix):
    out, stars = tmp_path / f"rows.{suffix}", tmp_path / f"stars.{suffix}"
    run = heliaster("spectra", "measure", survey, "--model", model_file, "--out", out, "--per-star", stars)
    assert run.code == 0, run.err
    for path in (out, stars):
        saved = pd.read_csv(path) if suffix == "csv" else Table.read(path)
        unflagged = read_table(path, {"flags": []}).text("flags").isna()
        assert len(saved[saved["good"]]) == unflagged.sum() > 0
