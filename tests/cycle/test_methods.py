import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from heliaster import cycle
from heliaster.cycle.method import HORIZON
from heliaster.cycle.methods import gaussian_process
from heliaster.cycle.methods.hathaway import cycle_curve
from heliaster.cycle.record import smooth
from heliaster.cycle.uncertainty import PastErrors
from heliaster.errors import InputError

LIGHT_METHODS = ["blend", "hathaway", "mcnish-lincoln", "persistence"]
REPEATING = cycle_curve(np.arange(132 * 12)[:, None] - 132 * np.arange(12) + 40, 2e-3).sum(axis=1)


@pytest.mark.parametrize(
    ("method", "tolerance"), [("persistence", 0.01), ("mcnish-lincoln", 0.01), ("hathaway", 4), ("blend", 12)]
)
def test_a_repeating_cycle_is_continued(method, tolerance):
    known = REPEATING[:1300]
    forecast = clone(cycle.make_forecaster(method)).fit(known).predict(known)
    outcome = smooth(REPEATING)[len(known) - 12 :][:HORIZON]
    assert np.sqrt(np.mean((forecast - outcome) ** 2)) < tolerance


@pytest.mark.parametrize("method", LIGHT_METHODS)
def test_the_shortest_record_gives_a_usable_band(bundled, method):
    table = cycle.forecast(bundled.monthly.iloc[-480:], method=method).table
    assert (table["ssn_p05"].between(0, table["ssn"]) & table["ssn_p95"].between(table["ssn"], 700)).all()


@pytest.mark.parametrize("method", LIGHT_METHODS)
def test_a_saved_method_predicts_the_same(method, tmp_path):
    fitted = cycle.make_forecaster(method).fit(REPEATING[:900])
    fitted.save(tmp_path / "m.model")
    opened = cycle.load_forecaster(tmp_path / "m.model")
    np.testing.assert_array_equal(opened.predict(REPEATING), fitted.predict(REPEATING))


OUTSIDE = """
from dataclasses import dataclass
import numpy as np
from heliaster import cycle

@cycle.register("level")
@dataclass
class Level(cycle.Forecaster):
    share: float = 1.0

    def fit(self, monthly):
        self.mean_ = monthly.mean()
        return self

    def predict(self, monthly):
        return np.full(132, self.share * self.mean_)
"""


def test_a_method_from_outside_is_saved_and_opens_in_another_process(tmp_path):
    def python(code):
        command = [sys.executable, "-c", f"from outside import *; {code}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    (tmp_path / "outside.py").write_text(OUTSIDE)
    python("cycle.make_forecaster('level', share=0.5).fit(np.array([60, 100])).save('m.model')")
    assert python("print(cycle.load_forecaster('m.model').predict(None)[0])") == "40.0\n"
    with pytest.raises(InputError, match="import outside"):
        cycle.load_forecaster(tmp_path / "m.model")


def test_settings_reach_the_method_from_the_command_line(heliaster):
    first, second, wrong = (
        heliaster("cycle", "forecast", "--offline", "--set", given) for given in ("seed=0", "seed=1", "sed=1")
    )
    assert first.out != second.out != ""
    assert "has no setting sed. Its settings are: seed" in wrong.err


def test_the_gaussian_process_matches_scikit_learn(monthly):
    class Kernel(RBF):
        def __call__(self, first, second=None):
            lags = np.abs(first - (first if second is None else second).T)
            terms = gaussian_process._TERMS
            return sum(
                size * np.exp(-lags / life) * np.cos(2 * np.pi * lags / period)
                for size, life, period in terms
            )

    known = monthly.to_numpy()[:600]
    roots, times = np.sqrt(known.reshape(-1, 6).mean(axis=1)), 6.0 * np.arange(122)[:, None]
    process = GaussianProcessRegressor(Kernel(), alpha=0.28, optimizer=None).fit(
        times[:100], roots - roots.mean()
    )
    mean, covariance = process.predict(times[100:], return_cov=True)
    expected = (mean + roots.mean()) ** 2 + np.diag(covariance) + 0.28
    np.testing.assert_allclose(gaussian_process.extend(known)[::6], expected)


def test_the_band_holds_nine_in_ten_of_the_errors_known_by_then():
    errors = np.tile(np.append(np.arange(20) / 10, 99)[:, None], HORIZON)
    past = PastErrors(np.append(np.arange(500, 520), 700), errors)
    assert past.band(np.full(HORIZON, 100.0), 700)[:, 0] == pytest.approx([8.2**2, 100, 11.8**2])


def test_only_the_long_leads_follow_the_skew_of_the_errors_and_remember_old_ones():
    errors = np.tile(np.append(np.linspace(-3, 1, 101), np.linspace(-1.5, 0.5, 101))[:, None], HORIZON)
    lengths = np.repeat([500, 2000], 101)
    low, middle, high = np.sqrt(PastErrors(lengths, errors).band(np.full(HORIZON, 100.0), 2500)) - 10
    assert (low[0], high[0]) == pytest.approx((-1.3, 1.3))
    assert (low[-1], high[-1]) == pytest.approx((-2.6, 0.6), abs=0.05)
    assert not middle.any()


def test_the_band_is_wider_on_a_rise_than_on_a_decline():
    past, roots = (
        PastErrors(np.arange(500, 520), np.tile([[-1], [1]], (10, HORIZON))),
        np.linspace(2, 2 + 131 / 8, HORIZON),
    )
    rise, decline = (np.sqrt(past.band(curve**2, 700)[2]) - curve for curve in (roots, roots[::-1]))
    assert (rise[60], decline[60]) == pytest.approx((1 + 0.15 * 36 / 8, 1))


def test_a_record_without_cycles_is_refused(monthly):
    with pytest.raises(InputError, match="fewer than two whole cycles"):
        cycle.forecast(monthly * 0 + 50)
