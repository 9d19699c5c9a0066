"""Training and prediction for the LSTM of Liang et al. (2020), which maps 120 months to the next 120.

With n time steps, each span of 120 months is split into 120 / n interleaved sequences, whose elements lie 120 / n
months apart. At every step, the network outputs the value 120 months after that step's input.
"""

from collections.abc import Iterator

import numpy as np

from heliaster.errors import InputError
from heliaster.networks import choose_device, seeded, train

# isort: split
# After `networks`, which says how to install PyTorch where it is missing.
import torch

from heliaster.cycle.methods.lstm_stack import LSTMStack

SPAN = 120
STEP_PLANS = tuple(steps for steps in range(1, SPAN + 1) if SPAN % steps == 0)
EPOCHS = 100
BATCH_SEQUENCES = 16  # the paper gives no batch size


class TrainedLSTMs:
    """Independent LSTMs that are trained together, one on each of several series.

    `series` has the shape (networks, months, inputs), and its first input is the smoothed sunspot number.
    """

    def __init__(self, series: np.ndarray, steps: int, epochs: int = EPOCHS, seed: int = 0) -> None:
        if steps not in STEP_PLANS:
            raise InputError(
                f"The LSTM's {steps} time steps do not divide its {SPAN} months. Choose from {STEP_PLANS}."
            )
        count, length, inputs = series.shape
        spread = series.std(axis=1, keepdims=True)
        self._mean, self._spread = series.mean(axis=1, keepdims=True), np.where(spread > 0, spread, 1)
        self._device = choose_device()
        self._steps = steps
        usable = series[:, length % SPAN :]
        earlier, later = self._sequences(usable[:, :-SPAN]), self._sequences(usable[:, SPAN:])[..., 0]
        with seeded(seed):
            self.network = LSTMStack(count, inputs).to(self._device)

        def batches(generator: np.random.Generator) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
            for batch in torch.from_numpy(generator.permutation(later.shape[2])).split(BATCH_SEQUENCES):
                yield earlier[:, :, batch], later[:, :, batch]

        def loss(sequences: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
            # Summed over networks, so that each gets the gradient that it would get alone.
            return (self.network(sequences) - targets).abs().mean(dim=(1, 2)).sum()

        optimizer = torch.optim.Adam(self.network.parameters(), fused=True)
        train(
            self.network, optimizer, loss, batches, epochs=epochs, seed=seed, bfloat16=True, description=None
        )

    def predict(self, series: np.ndarray) -> np.ndarray:
        """Forecast the 120 smoothed sunspot numbers that follow each series, as (networks, 120)."""
        with torch.no_grad():
            scaled = self.network(self._sequences(series[:, -SPAN:])).flatten(1).cpu().numpy()
        return np.maximum(scaled * self._spread[..., 0] + self._mean[..., 0], 0)

    def _sequences(self, series: np.ndarray) -> torch.Tensor:
        """Standardise spans of 120 months and split them into sequences, as (networks, steps, sequences, inputs)."""
        scaled = torch.tensor((series - self._mean) / self._spread, dtype=torch.float32, device=self._device)
        return scaled.unflatten(1, (-1, self._steps, SPAN // self._steps)).transpose(1, 2).flatten(2, 3)
