import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")

from heliaster.errors import InputError, ServiceError  # noqa: E402
from heliaster.flares.images.simulated import write_pictures_of  # noqa: E402
from heliaster.flares.methods.magnetograms import cnn  # noqa: E402
from heliaster.flares.methods.magnetograms.cnn import ImageNetwork  # noqa: E402
from heliaster.flares.methods.magnetograms.perceptron import Perceptron  # noqa: E402

LABELS = np.arange(4) % 2


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    records = pd.DataFrame({"HARPNUM": range(len(LABELS)), "T_REC": pd.Timestamp("2031-01-01")})
    return write_pictures_of(records, LABELS == 1, tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="module")
def resnet(images):
    network = ImageNetwork("resnet34", 32)
    before = network.log_odds(images)
    network.fit(images, LABELS, epochs=1, batch_size=64, learning_rate=0.01)
    assert (network.log_odds(images) != before).all()
    return network


def test_attributions_add_up_to_the_change_from_a_blank_sun(resnet, images):
    blank = resnet.module(torch.zeros(1, 1, 32, 32)).diff().item()
    evidence = resnet.attribution(images[0], steps=32)
    assert evidence.sum() == pytest.approx(
        resnet.log_odds(images)[0] - blank, abs=0.01 * float(np.abs(evidence).sum())
    )


def test_absent_images_have_no_score_and_move_no_other(resnet, images):
    scores = resnet.log_odds([np.nan, images[1], "absent.png", images[0]])
    np.testing.assert_array_equal(
        scores, [np.nan, resnet.log_odds(images)[1], np.nan, resnet.log_odds(images)[0]]
    )


def test_one_class_is_refused(resnet, images):
    with pytest.raises(InputError, match="both kinds"):
        resnet.fit(images, 0 * LABELS, epochs=1, batch_size=4, learning_rate=0.01)


def test_recomputing_inceptions_activations_gives_the_same_gradients(monkeypatch):
    network, inputs, gradients = ImageNetwork("inception_v4", 75), torch.randn(3, 1, 75, 75), []
    first = next(network.module.train().parameters())
    for limit in (2**22, 0):
        monkeypatch.setattr(cnn, "_RECOMPUTE_ABOVE_PIXELS", limit)
        first.grad = None
        network._training_logits(inputs.to(network.device)).diff().square().sum().backward()
        gradients.append(first.grad)
    torch.testing.assert_close(*gradients)


def test_imagenet_weights_come_from_the_hub_and_take_one_channel(monkeypatch):
    weights = timm.create_model("resnet34").state_dict()
    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", lambda *_, **__: dict(weights))
    loaded = ImageNetwork("resnet34", 32, pretrained=True).module.conv1.weight.cpu()
    torch.testing.assert_close(loaded, weights["conv1.weight"].sum(dim=1, keepdim=True))


def test_an_unreachable_hub_is_named(monkeypatch):
    def refuse(*_, **__):
        raise OSError

    monkeypatch.setattr(timm, "create_model", refuse)
    with pytest.raises(ServiceError, match="Hugging Face"):
        ImageNetwork("resnet34", 32, pretrained=True)


def test_all_four_flips_occur():
    images = np.tile([[1, 2], [3, 4]], (40, 1, 1))
    flipped = cnn._flip_at_random(images, np.random.default_rng(0))
    assert {tuple(image.ravel()) for image in flipped} == {
        (1, 2, 3, 4),
        (2, 1, 4, 3),
        (3, 4, 1, 2),
        (4, 3, 2, 1),
    }


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_keyword_network_finds_a_rare_planted_signal_and_no_other(shuffled):
    generator = np.random.default_rng(0)
    values = generator.uniform(0, 1e23, (2400, 10))
    labels = values[:, 3] > 9e22
    labels = generator.permutation(labels) if shuffled else labels
    network = Perceptron(10)
    network.fit(values[:400], labels[:400], epochs=5, batch_size=10, learning_rate=0.01)
    scores = network.log_odds(values[400:])
    assert roc_auc_score(labels[400:], scores) == pytest.approx(0.5 if shuffled else 1, abs=0.06)
    # Without SMOTE, a tenth of positives would not reach even odds.
    assert shuffled or (scores[labels[400:]] > 0).mean() > 0.9
