"""The paper's network: two LSTM layers, dropout of a half after each, and one output unit."""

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
    """The settings of the method `lstm` that its network needs."""

    units: int
    epochs: int
    patience: int
    batch_size: int
    learning_rate: float
    positive_weight: float
    seed: int


class LSTMNetwork(torch.nn.Module):
    """Maps (samples, steps, keywords) to (samples,) log odds. It starts as in Keras, which the paper used."""

    def __init__(self, keywords: int, recipe: Recipe) -> None:
        super().__init__()
        self.recipe, units = recipe, recipe.units
        with seeded(recipe.seed):
            self.first, self.second = _keras_like_lstm(keywords, units), _keras_like_lstm(units, units)
            self.output = torch.nn.Linear(units, 1)
            torch.nn.init.xavier_uniform_(self.output.weight)
            torch.nn.init.zeros_(self.output.bias)
        self.device = choose_device()
        self.to(self.device).eval()

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        states = self._drop_half(self.first(sequences.transpose(0, 1))[0])
        return self.output(self._drop_half(self.second(states)[1][0][0]))[:, 0].float()

    def _drop_half(self, values: torch.Tensor) -> torch.Tensor:
        """Dropout that takes eight decisions from each random number. PyTorch's own costs a CPU a fifth of a step."""
        if not self.training:
            return values
        words = torch.randint(-(2**63), 2**63 - 1, (values.numel() // 8 + 1,), device=values.device)
        twice_kept = words.view(torch.uint8)[: values.numel()] & 2
        return values * twice_kept.view(values.shape).to(values.dtype)

    def fit(self, windows: Windows, labels: np.ndarray, validation: tuple[Windows, np.ndarray]) -> None:
        """Train with Adam on weighted cross-entropy, and keep the epoch with the least validation loss."""
        recipe = self.recipe
        weight = float(recipe.positive_weight or 1 / labels.mean(dtype=np.float32) - 1)
        entropy = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor(weight, device=self.device))
        self.history_ = train(
            self,
            torch.optim.Adam(self.parameters(), recipe.learning_rate, fused=True),
            lambda sequences, flared: entropy(self(sequences), flared),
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
        return self(torch.from_numpy(windows.sequences()).to(self.device)).cpu().numpy()

    def dump(self) -> State:
        return {}, {_WEIGHTS: dump_weights(self)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        load_weights(self, weights[_WEIGHTS])


def _keras_like_lstm(inputs: int, units: int) -> torch.nn.LSTM:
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
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        yield torch.from_numpy(windows[rows].sequences()), torch.from_numpy(labels[rows]).float()
