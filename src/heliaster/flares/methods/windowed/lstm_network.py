"""The PyTorch network of the method `lstm`: two LSTM layers, each followed by 50% dropout, and one output unit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from heliaster.core.methods import State
from heliaster.flares.features.windows import Windows
from heliaster.flares.methods.checkpoints import checkpoint_file
from heliaster.networks import choose_device, dump_weights, load_weights, seeded, train

import torch  # isort: skip  (after `networks`, which says how to install it)

_VALIDATED_AT_ONCE = 512
_WEIGHTS = "lstm.safetensors"


class Recipe(NamedTuple):
    """The settings that build and train the network. The class `LSTM` describes each setting."""

    units: int
    epochs: int
    patience: int
    batch_size: int
    learning_rate: float
    positive_weight: float
    seed: int


class LSTMNetwork(torch.nn.Module):
    """The network that maps (samples, steps, keywords) windows to the log odds of a flare for each sample.

    Its initial weights follow the defaults of Keras, which the paper used.
    """

    def __init__(self, keywords: int, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        units = recipe.units
        with seeded(recipe.seed):
            self.first = _keras_like_lstm(keywords, units)
            self.second = _keras_like_lstm(units, units)
            self.output = torch.nn.Linear(units, 1)
            torch.nn.init.xavier_uniform_(self.output.weight)
            torch.nn.init.zeros_(self.output.bias)
        self.device = choose_device()
        self.to(self.device).eval()

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        # PyTorch's LSTM takes the time steps as its first axis.
        states, _ = self.first(sequences.transpose(0, 1))
        _, (last_state, _) = self.second(self._drop_half(states))
        log_odds = self.output(self._drop_half(last_state[0]))
        return log_odds[:, 0].float()

    def _drop_half(self, values: torch.Tensor) -> torch.Tensor:
        """Apply 50% dropout during training: set a random half of the values to 0, and double the others.

        PyTorch's own dropout takes a fifth of a training step on a CPU. This version is faster, because each random
        64-bit number decides for eight values.
        """
        if not self.training:
            return values
        words = torch.randint(-(2**63), 2**63 - 1, (values.numel() // 8 + 1,), device=values.device)
        # One bit of each random byte gives a factor of 0 or 2.
        factors = words.view(torch.uint8)[: values.numel()] & 2
        return values * factors.view(values.shape).to(values.dtype)

    def fit(self, windows: Windows, labels: np.ndarray, validation: tuple[Windows, np.ndarray]) -> None:
        """Train with Adam on weighted cross-entropy, and keep the epoch with the least validation loss."""
        recipe = self.recipe
        weight = float(recipe.positive_weight or 1 / labels.mean(dtype=np.float32) - 1)
        cross_entropy = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor(weight, device=self.device))
        self.history_ = train(
            self,
            torch.optim.Adam(self.parameters(), recipe.learning_rate, fused=True),
            lambda sequences, flared: cross_entropy(self(sequences), flared),
            lambda generator: _batches(
                windows, labels, generator.permutation(len(labels)), recipe.batch_size
            ),
            validation=lambda: _batches(*validation, np.arange(len(validation[1])), _VALIDATED_AT_ONCE),
            epochs=recipe.epochs,
            patience=recipe.patience,
            seed=recipe.seed,
            bfloat16=True,
            checkpoint=checkpoint_file(recipe, windows, labels, validation),
            description="Training the LSTM",
        )

    @torch.inference_mode()
    def decision_function(self, windows: Windows) -> np.ndarray:
        """Return the uncalibrated log odds of a flare for each window."""
        return self(torch.from_numpy(windows.sequences()).to(self.device)).cpu().numpy()

    def dump(self) -> State:
        return {}, {_WEIGHTS: dump_weights(self)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        load_weights(self, weights[_WEIGHTS])


def _keras_like_lstm(inputs: int, units: int) -> torch.nn.LSTM:
    """Return an LSTM layer with Keras's initial weights: Glorot for the inputs, and orthogonal for the recurrence."""
    layer = torch.nn.LSTM(inputs, units)
    from_input, recurrent, bias, second_bias = layer.parameters()
    torch.nn.init.xavier_uniform_(from_input)
    torch.nn.init.orthogonal_(recurrent)
    torch.nn.init.zeros_(bias)
    torch.nn.init.ones_(bias[units : 2 * units])  # the forget gates start open
    torch.nn.init.zeros_(second_bias)
    return layer


def _batches(
    windows: Windows, labels: np.ndarray, order: np.ndarray, size: int
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Yield the windows and their labels as tensors, in the given `order` and in batches of at most `size`."""
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        yield torch.from_numpy(windows[rows].sequences()), torch.from_numpy(labels[rows]).float()
