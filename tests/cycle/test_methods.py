import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from heliaster import cycle
from heliaster.cycle import gaussian_process
from heliaster.cycle.bands import PastErrors
from heliaster.cycle.forecaster import HORIZON
from heliaster.cycle.record import smooth
from heliaster.cycle.shape import cycle_curve
from heliaster.errors import InputError

LIGHT_METHODS = [name for name in cycle.method_names() if name != "lstm"]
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


def test_a_record_without_cycles_is_refused(monthly):
    with pytest.raises(InputError, match="fewer than two whole cycles"):
        cycle.forecast(monthly * 0 + 50)
