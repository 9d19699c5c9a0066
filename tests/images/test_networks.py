import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")

from heliaster.errors import InputError, ServiceError  # noqa: E402
from heliaster.flares.images.simulated import write_pictures_of  # noqa: E402
from heliaster.flares.methods.magnetograms import cnn  # noqa: E402
from heliaster.flares.methods.magnetograms.cnn import ImageNetwork  # noqa: E402
from heliaster.flares.methods.magnetograms.perceptron import Perceptron  # noqa: E402
from heliaster.flares.methods.magnetograms.recipes import RECIPES  # noqa: E402

LABELS = np.arange(4) % 2


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    records = pd.DataFrame({"HARPNUM": range(len(LABELS)), "T_REC": pd.Timestamp("2031-01-01")})
    return write_pictures_of(records, LABELS == 1, tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="module")
def resnet(images):
    network = ImageNetwork("resnet34", 32, epochs=1, batch_size=64, learning_rate=0.01)
    network.fit(images, LABELS)
    return network


def test_attributions_add_up_to_the_change_from_a_blank_sun(resnet, images):
    blank = resnet.module_(torch.zeros(1, 1, 32, 32)).diff().item()
    evidence = resnet.attribution(images[0], steps=128)
    assert evidence.sum() == pytest.approx(
        resnet.decision_function(images)[0] - blank, abs=0.01 * float(np.abs(evidence).sum())
    )


def test_a_briefly_trained_resnet_sees_every_part_of_a_small_image(images):
    network = ImageNetwork("resnet34", 32, epochs=1, batch_size=4, learning_rate=1e-4, recipe="paper")
    network.fit(images, LABELS)
    blank = torch.zeros(1, 1, 32, 32, device=network.device_, requires_grad=True)
    (sensitivity,) = torch.autograd.grad(network.module_(blank + 1).diff().sum(), blank)
    quadrants = sensitivity.abs().reshape(2, 16, 2, 16).sum(dim=(1, 3))
    assert quadrants.min() > 0.05 * quadrants.sum()


def test_absent_images_have_no_score_and_move_no_other(resnet, images):
    scores = resnet.decision_function([np.nan, images[1], "absent.png", images[0]])
    np.testing.assert_array_equal(
        scores, [np.nan, resnet.decision_function(images)[1], np.nan, resnet.decision_function(images)[0]]
    )


def test_one_class_is_refused(resnet, images):
    with pytest.raises(InputError, match="both kinds"):
        resnet.fit(images, 0 * LABELS)


def test_recomputing_inceptions_activations_gives_the_same_gradients(monkeypatch):
    network, inputs, gradients = ImageNetwork("inception_v4", 75, 1, 3, 0.01), torch.randn(3, 1, 75, 75), []
    network._set_module(cnn._create("inception_v4"))
    first = next(network.module_.train().parameters())
    for limit in (2**22, 0):
        monkeypatch.setattr(cnn, "_RECOMPUTE_ABOVE_PIXELS", limit)
        first.grad = None
        network._training_logits(inputs.to(network.device_)).diff().square().sum().backward()
        gradients.append(first.grad)
    torch.testing.assert_close(*gradients)


def test_imagenet_weights_come_from_the_hub_and_take_one_channel(monkeypatch):
    weights = timm.create_model("resnet34").state_dict()
    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", lambda *_, **__: dict(weights))
    loaded = cnn._untrained("resnet34", pretrained=True).conv1.weight
    torch.testing.assert_close(loaded, weights["conv1.weight"].sum(dim=1, keepdim=True))


def test_an_unreachable_hub_is_named(monkeypatch):
    def refuse(*_, **__):
        raise OSError

    monkeypatch.setattr(timm, "create_model", refuse)
    with pytest.raises(ServiceError, match="Hugging Face"):
        cnn._untrained("resnet34", pretrained=True)


def test_all_four_flips_occur():
    images = np.tile([[1, 2], [3, 4]], (40, 1, 1))
    flipped = RECIPES["paper"].augmented(images, np.random.default_rng(0))
    assert {tuple(image.ravel()) for image in flipped} == {
        (1, 2, 3, 4),
        (2, 1, 4, 3),
        (3, 4, 1, 2),
        (4, 3, 2, 1),
    }


def test_the_default_recipe_shows_one_image_of_each_region_and_day_and_in_time_all_of_them():
    days = np.array([7, 7, 7, 3, 3, 5])
    epochs = [RECIPES["default"].epoch_order(days, np.random.default_rng(seed)) for seed in range(20)]
    assert all(sorted(days[rows]) == [3, 5, 7] for rows in epochs)
    assert set(np.concatenate(epochs)) == set(range(6))


def test_the_default_loss_is_one_score_for_every_class_and_skips_unknown_labels():
    scores, labels = torch.tensor([1.0, -1.0]), torch.tensor([[1.0, 1.0], [0.0, np.nan]])
    loss = RECIPES["default"].loss(scores, labels, base_log_odds=torch.tensor([-2.0, 0.5]))
    assert loss.item() == pytest.approx(np.log1p(np.exp([1, -1.5, -3])).mean())


def test_the_brightness_of_the_whole_set_does_not_matter(tmp_path, small_networks):
    pixels = np.random.default_rng(0).integers(0, 50, (4, 32, 32), dtype=np.uint8)
    scores = []
    for name, grey in (("dark", pixels), ("bright", 4 * pixels + 50)):
        paths = [str(tmp_path / f"{name}{place}.png") for place in range(4)]
        for path, image in zip(paths, grey, strict=True):
            Image.fromarray(image).save(path)
        network = ImageNetwork("resnet34", 32, epochs=2, batch_size=4, learning_rate=0.01)
        network.fit(paths, LABELS)
        scores.append(network.decision_function(paths))
    assert np.ptp(scores[0]) > 0
    np.testing.assert_allclose(*scores, rtol=0.02)


def test_the_keyword_network_finds_a_rare_planted_signal():
    values = np.random.default_rng(0).uniform(0, 1e23, (2400, 10))
    labels = values[:, 3] > 9e22
    network = Perceptron(10, epochs=5, batch_size=10, learning_rate=0.01)
    network.fit(values[:400], labels[:400])
    scores = network.decision_function(values[400:])
    assert roc_auc_score(labels[400:], scores) > 0.94
    # Without SMOTE, a tenth of positives would not reach even odds.
    assert (scores[labels[400:]] > 0).mean() > 0.9
