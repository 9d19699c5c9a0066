import numpy as np
import pytest

from tests.flare_methods.inputs import KEYWORDS, samples_of, small_method

torch = pytest.importorskip("torch")

from heliaster.flares.methods.windowed.lstm import LSTM  # noqa: E402
from heliaster.flares.methods.windowed.lstm_network import LSTMNetwork  # noqa: E402


def test_default_network_is_the_papers():
    lstm = LSTM()
    network = lstm.make_estimator()
    # Keras counts 200,833 for this network. PyTorch keeps each layer's 512 biases twice.
    assert sum(map(torch.numel, network.parameters())) == 200_833 + 2 * 512
    assert network(torch.zeros(3, lstm.steps, 6)).shape == (3,)


def test_dropout_keeps_an_independent_half_and_doubles_it():
    network = LSTM(units=4).make_estimator().train()
    dropped = network._drop_half(torch.ones(20_001, 8))
    assert set(dropped.unique().tolist()) == {0, 2}
    np.testing.assert_allclose(dropped.mean(dim=0), 1, atol=0.04)
    np.testing.assert_allclose(np.corrcoef(dropped.T), np.eye(8), atol=0.04)
    assert network.eval()._drop_half(torch.ones(5)).tolist() == [1] * 5


def test_an_interrupted_run_resumes_and_ends_the_same(monkeypatch, caplog):
    sequences = np.random.default_rng(0).normal(size=(200, 4, 2))
    samples, labels = samples_of(sequences), np.float32(sequences[:, -1, :1] > 1)
    unbroken = small_method("lstm", keywords=KEYWORDS).fit(samples, labels).predict_proba(samples)
    forward, calls = LSTMNetwork.forward, iter(range(9))

    def interrupted(network, sequences):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return forward(network, sequences)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(LSTMNetwork, "forward", interrupted)
        small_method("lstm", keywords=KEYWORDS).fit(samples, labels)
    with caplog.at_level("INFO", "heliaster"):
        resumed = small_method("lstm", keywords=KEYWORDS).fit(samples, labels)
    assert "Resuming after epoch 2" in caplog.text
    np.testing.assert_array_equal(resumed.predict_proba(samples), unbroken)
