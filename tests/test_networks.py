import pytest

torch = pytest.importorskip("torch", reason="needs the deep extra")

from heliaster.networks import dump_weights, load_weights, seeded, train  # noqa: E402


def fit(kill_after=None, validation_sign=1, **options):
    with seeded(0):
        network = torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(3, 1))
        inputs = torch.randn(64, 3)
    targets = inputs.sum(1, keepdim=True)
    epochs_begun = []

    def batches(generator):
        if len(epochs_begun) == kill_after:
            raise KeyboardInterrupt
        epochs_begun.append(True)
        for rows in generator.permutation(64).reshape(4, 16):
            yield inputs[rows], targets[rows]

    history = train(
        network,
        torch.optim.Adam(network.parameters(), 0.1),
        lambda x, y: torch.nn.functional.mse_loss(network(x), y),
        batches,
        epochs=12,
        validation=lambda: [(inputs, validation_sign * targets)],
        **options,
    )
    return network, history, len(epochs_begun)


def test_training_learns():
    _, history, _ = fit()
    assert min(history.validation) < 0.1 * history.validation[0]


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fit(kill_after=5, checkpoint=tmp_path / "state")
    resumed, _, epochs_run = fit(checkpoint=tmp_path / "state")
    assert epochs_run == 7
    assert dump_weights(resumed) == dump_weights(fit()[0])
    assert not list(tmp_path.iterdir())


def test_early_stopping_keeps_the_best_epoch():
    network, history, _ = fit(validation_sign=-1, patience=2)
    assert len(history.training) == 3
    assert dump_weights(network) == dump_weights(fit(validation_sign=-1, patience=1)[0])


def test_weights_read_back():
    trained, blank = fit()[0], torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(3, 1))
    load_weights(blank, dump_weights(trained))
    assert torch.equal(blank[1].weight, trained[1].weight)
