"""The paper's network: two LSTM layers, dropout of a half after each, and one output unit."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from heliaster.flares.methods.windowed.base import Labelled
from heliaster.flares.methods.windowed.windows import Windows
from heliaster.networks import History, choose_device, seeded, train

import torch  # isort: skip  (after `networks`, which says how to install it)

_VALIDATED_AT_ONCE = 512


class LSTMNetwork(torch.nn.Module):
    """Maps (samples, steps, keywords) to (samples,) log odds. It starts as in Keras, which the paper used."""

    def __init__(self, keywords: int, units: int, seed: int) -> None:
        super().__init__()
        with seeded(seed):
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

    def fit(
        self,
        training: Labelled,
        validation: Labelled,
        *,
        positive_weight: float,
        epochs: int,
        patience: int,
        batch_size: int,
        learning_rate: float,
        seed: int,
        checkpoint: Path,
    ) -> History:
        """Train with Adam on weighted cross-entropy, and keep the epoch with the least validation loss."""
        entropy = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor(positive_weight, device=self.device))
        return train(
            self,
            torch.optim.Adam(self.parameters(), learning_rate, fused=True),
            lambda sequences, labels: entropy(self(sequences), labels),
            lambda generator: _batches(training, generator.permutation(len(training.labels)), batch_size),
            validation=lambda: _batches(validation, np.arange(len(validation.labels)), _VALIDATED_AT_ONCE),
            epochs=epochs,
            patience=patience,
            seed=seed,
            bfloat16=True,
            checkpoint=checkpoint,
            description="Training the LSTM",
        )

    @torch.inference_mode()
    def log_odds(self, windows: Windows) -> np.ndarray:
        return self(torch.from_numpy(windows.sequences()).to(self.device)).cpu().numpy()


def _keras_like_lstm(inputs: int, units: int) -> torch.nn.LSTM:
    layer = torch.nn.LSTM(inputs, units)
    from_input, recurrent, bias, second_bias = layer.parameters()
    torch.nn.init.xavier_uniform_(from_input)
    torch.nn.init.orthogonal_(recurrent)
    torch.nn.init.zeros_(bias)
    torch.nn.init.ones_(bias[units : 2 * units])  # the forget gates start open
    torch.nn.init.zeros_(second_bias)
    return layer


def _batches(data: Labelled, order: np.ndarray, size: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        yield torch.from_numpy(data.windows[rows].sequences()), torch.from_numpy(data.labels[rows]).float()
