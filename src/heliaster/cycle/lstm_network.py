"""The paper's LSTM, which maps 120 months to the next 120.

With `steps` time steps, 120 months become 120 / steps sequences whose members lie that lag apart. Every
step puts out the value 120 months after its input.
"""

from collections.abc import Iterator

import numpy as np

from heliaster.errors import InputError
from heliaster.networks import choose_device, seeded, train

# isort: split
# After `networks`, which says how to install PyTorch where it is missing.
import torch

from heliaster.cycle.lstm_stack import LSTMStack

SPAN = 120
STEP_PLANS = tuple(steps for steps in range(1, SPAN + 1) if SPAN % steps == 0)
EPOCHS = 100


class TrainedLSTMs:
    """One network for each of `series`, (count, months, inputs), whose first input is the smoothed number."""

    def __init__(self, series: np.ndarray, steps: int, epochs: int = EPOCHS, seed: int = 0) -> None:
        if steps not in STEP_PLANS:
            raise InputError(f"{steps} steps do not divide {SPAN} months. Choose from {STEP_PLANS}.")
        count, length, inputs = series.shape
        spread = series.std(axis=1, keepdims=True)
        self._mean, self._spread = series.mean(axis=1, keepdims=True), np.where(spread > 0, spread, 1)
        self._device = choose_device()
        blocks = self._standardise(series[:, length % SPAN :]).split(SPAN, dim=1)
        with seeded(seed):
            self.network = LSTMStack(count, inputs, steps).to(self._device)

        def batches(generator: np.random.Generator) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
            for block in generator.permutation(len(blocks) - 1):
                yield blocks[block], blocks[block + 1][..., 0]

        def loss(months: torch.Tensor, later: torch.Tensor) -> torch.Tensor:
            # Summed over networks, so that each gets the gradient that it would get alone.
            return (self.network(months) - later).abs().mean(dim=1).sum()

        optimizer = torch.optim.Adam(self.network.parameters(), fused=True)
        train(
            self.network, optimizer, loss, batches, epochs=epochs, seed=seed, bfloat16=True, description=None
        )

    def predict(self, series: np.ndarray) -> np.ndarray:
        """Return the 120 smoothed numbers that follow each series: (count, 120)."""
        with torch.no_grad():
            scaled = self.network(self._standardise(series[:, -SPAN:])).cpu().numpy()
        return np.maximum(scaled * self._spread[..., 0] + self._mean[..., 0], 0)

    def _standardise(self, series: np.ndarray) -> torch.Tensor:
        return torch.tensor((series - self._mean) / self._spread, dtype=torch.float32, device=self._device)
