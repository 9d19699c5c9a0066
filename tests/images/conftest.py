import pytest


@pytest.fixture(scope="module")
def small_networks():
    """Put two small layers in the place of the deep networks, for tests of what is built around them."""
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    from heliaster.flares.methods.magnetograms import cnn

    class Small(torch.nn.Sequential):
        def get_classifier(self):
            return self[-1]

    def create(*_):
        layers = [timm.layers.ConvNormAct(inputs, 16, 5, stride=2) for inputs in (1, 16)]
        return Small(*layers, torch.nn.AdaptiveMaxPool2d(1), torch.nn.Flatten(), torch.nn.Linear(16, 2))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cnn, "_create", create)
        patch.setattr(cnn, "_untrained", create)
        yield


def warned(recwarn):
    """Return the warnings so far, one a line."""
    return "\n".join(str(caught.message) for caught in recwarn)
