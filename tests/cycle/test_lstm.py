import joblib
import numpy as np
import pandas as pd
import pytest

from heliaster import cycle
from heliaster.cycle.record import smooth
from tests.browser import assert_sound

torch = pytest.importorskip("torch")

from heliaster.cycle.methods.lstm import LSTM  # noqa: E402
from heliaster.cycle.methods.lstm_network import STEP_PLANS, TrainedLSTMs  # noqa: E402
from heliaster.cycle.methods.lstm_stack import LSTMStack  # noqa: E402
from heliaster.papers.cycle_lstm.grid import SLICINGS, training_series  # noqa: E402


@pytest.mark.parametrize("steps", [1, 6, 120])
def test_the_stack_has_the_outputs_and_gradients_of_pytorchs_lstm(steps):
    stack, months = LSTMStack(3, 2), torch.randn(3, steps, 120 // steps, 2)
    reference = torch.nn.LSTM(2, 50, num_layers=2)
    weights = {}
    for place, layer in enumerate(stack.layers):
        weights |= {f"weight_ih_l{place}": layer.input[1].T, f"weight_hh_l{place}": layer.recurrent[1].T}
        weights |= {f"bias_ih_l{place}": layer.bias[1, 0], f"bias_hh_l{place}": torch.zeros(200)}
    reference.load_state_dict(weights)
    states, _ = reference(months[1])
    outputs, expected = stack(months)[1], (states @ stack.head[1] + stack.offset[1])[..., 0]
    torch.testing.assert_close(outputs, expected)

    (outputs.square().sum() + expected.square().sum()).backward()
    for place, layer in enumerate(stack.layers):
        for own, name in ((layer.input, "weight_ih"), (layer.recurrent, "weight_hh")):
            gradient = getattr(reference, f"{name}_l{place}").grad
            torch.testing.assert_close(own.grad[1].T, gradient, atol=1e-4, rtol=1e-3)


def test_networks_trained_together_learn_apart():
    wave = 80 + 70 * np.sin(2 * np.pi * np.arange(720) / 240)
    noise = np.random.default_rng(0).uniform(0, 200, (2, 600))
    forecasts = []
    for companion in noise:
        series = np.stack([wave[:600], companion])[..., None]
        forecasts.append(TrainedLSTMs(series, steps=2, epochs=40).predict(series)[0])
    np.testing.assert_array_equal(*forecasts)
    assert np.abs(forecasts[0] - wave[600:]).mean() < 10


def test_the_lstm_is_a_method_like_the_others(bundled):
    table = cycle.forecast(bundled, method=LSTM(epochs=1)).table
    assert set(table["method"]) == {"lstm"}
    assert (table["ssn_p95"] > table["ssn"]).all()


def test_a_saved_lstm_predicts_the_same(bundled, tmp_path):
    monthly = bundled.monthly.to_numpy()
    fitted = LSTM(epochs=2, seed=1).fit(monthly)
    fitted.save(tmp_path / "lstm.model")
    opened = cycle.load_forecaster(tmp_path / "lstm.model")
    np.testing.assert_array_equal(opened.predict(monthly), fitted.predict(monthly))


def test_the_grid_is_the_papers(monthly):
    assert 2 * len(STEP_PLANS) * sum(slicing.count for slicing in SLICINGS) == 544
    assert [slicing.ends[-1] + 120 for slicing in SLICINGS] == [3220, 3220]
    smoothed = smooth(monthly.to_numpy())
    series = training_series(smoothed, SLICINGS[0].ends, 600, "multivariate")
    np.testing.assert_array_equal(series[1, :, 0], smoothed[250:850])


def test_the_quick_protocol_writes_its_tables_and_resumes(
    heliaster, visit, silso_file, tmp_path, monkeypatch
):
    monkeypatch.setattr("heliaster.papers.cycle_lstm.protocol._QUICK_EPOCHS", 1)
    monkeypatch.setattr("heliaster.papers.cycle_lstm.protocol.OTHER_METHODS", ["persistence"])
    command = ["reproduce", "cycle-lstm", "--data", silso_file.parent, "--quick", "--out", tmp_path]
    with joblib.parallel_config(backend="sequential"):
        assert heliaster(*command).code == 0
        fits = pd.read_csv(tmp_path / "fits.csv")
        next((tmp_path / "step_plans").iterdir()).unlink()
        assert "3 of 4" in heliaster(*command).err
    assert len(fits) == 68
    assert pd.read_csv(tmp_path / "fits.csv").equals(fits)
    summary = pd.read_csv(tmp_path / "summary.csv")
    single = fits.query("slices == 11 and inputs == 'univariate' and steps == 1")["rmse"]
    assert summary.loc[0, ["rmse_mean", "published_mean"]].tolist() == [round(single.mean(), 1), 45.0]
    assert set(pd.read_csv(tmp_path / "cycles.csv")["cycle"]) == {21, 22, 23, 24, 25}
    page = visit(tmp_path / "report.html")
    best = summary.query("slices == 11 and method == 'lstm'")["rmse_mean"].min()
    assert f"the best LSTM has a mean RMS error of {best:.1f}" in page.inner_text(".lead")
    assert "looks ahead" in page.inner_text("main")
    assert_sound(page)
