from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from heliaster import spectra
from heliaster.errors import LeakageWarning
from heliaster.spectra import Evaluation

ROWS = pd.DataFrame(
    {
        "teff": [5030, 4990, 6500, np.nan],
        "teff_true": [5000, 5000, 6400, 7000],
        "teff_err": [20, 40, 50, np.nan],
        "logg_true": [2, 2, 4, 4],
        "snr": [15, 60, 60, np.nan],
        "rv": [10, 16, 0, np.nan],
        "rv_err": [3, 3, 3, np.nan],
        "good": [True, True, False, False],
        "star": [0, 0, 1, 1],
    }
)


def test_scores_match_a_worked_example():
    (scores,) = Evaluation(ROWS, ["teff"]).overall().to_dict("records")
    assert list(scores.values())[1:] == pytest.approx([3, 40, 3100**0.5, 140 / 3, 30, 1 / 3, 1 / 3])


def test_groups_keep_giants_apart():
    bias = Evaluation(ROWS, ["teff"]).by_group().set_index(["by", "group"])["bias"].to_dict()
    assert bias == {
        ("all", "all"): 40,
        ("S/N", "10 to 20"): 30,
        ("S/N", "50 to 100"): 45,
        ("type of dwarfs", "F"): 100,
        ("type of giants", "K"): 10,
    }


def test_repeats_match_a_worked_example():
    repeats, velocities = Evaluation(ROWS, ["teff"]).repeats().to_dict("records")
    assert list(repeats.values())[1:] == pytest.approx([1, 40 / 2**0.5, 1000**0.5, 1])
    assert list(velocities.values()) == ["rv", 1, pytest.approx(6 / 2**0.5), pytest.approx(3), 0]


def test_evaluating_on_training_spectra_warns(model, stars):
    with pytest.warns(LeakageWarning, match="trained on 5 of these"):
        spectra.evaluate(stars[0][:5], stars[1], model)


def test_training_spectra_with_no_obsid_are_recognised_by_their_flux(model, stars, unseen):
    mixed = [replace(spectrum, obsid=None) for spectrum in [*stars[0][:5], *unseen[0]]]
    with pytest.warns(LeakageWarning, match="trained on at least 5 of these"):
        spectra.evaluate(mixed, pd.concat([stars[1], unseen[1]]), model)
