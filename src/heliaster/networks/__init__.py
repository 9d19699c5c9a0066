"""What all of Heliaster's PyTorch networks share: training, devices and stored weights. It needs the `deep` extra."""

from heliaster.core.extras import require_extra

require_extra("deep", "A neural network")

from heliaster.networks.devices import choose_device, mixed_precision  # noqa: E402
from heliaster.networks.training import History, seeded, train  # noqa: E402
from heliaster.networks.weights import dump_weights, load_weights  # noqa: E402

__all__ = ["History", "choose_device", "dump_weights", "load_weights", "mixed_precision", "seeded", "train"]
