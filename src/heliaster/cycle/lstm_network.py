"""The paper's LSTM, which maps 120 months to the next 120. Many are trained side by side as one module.

With `steps` time steps, 120 months become 120 / steps sequences whose members lie that lag apart. Every
step puts out the value 120 months after its input.
"""

from collections.abc import Iterator

import numpy as np

from heliaster.errors import InputError
from heliaster.networks import choose_device, seeded, train

import torch  # isort: skip  (after `networks`, which says how to install it)

SPAN = 120
STEP_PLANS = tuple(steps for steps in range(1, SPAN + 1) if SPAN % steps == 0)
UNITS = 50
EPOCHS = 100


def _weights(count: int, inputs: int, outputs: int) -> torch.nn.Parameter:
    """Start as PyTorch's own LSTM and linear layers do."""
    return torch.nn.Parameter(torch.empty(count, inputs, outputs).uniform_(-(UNITS**-0.5), UNITS**-0.5))


class _Layer(torch.nn.Module):
    """One LSTM layer of each network, with gates in PyTorch's order."""

    def __init__(self, count: int, inputs: int) -> None:
        super().__init__()
        self.input = _weights(count, inputs, 4 * UNITS)
        self.recurrent = _weights(count, UNITS, 4 * UNITS)
        self.bias = _weights(count, 1, 4 * UNITS)

    def forward(self, months: torch.Tensor, lag: int) -> torch.Tensor:
        # tanh(x) = 2 sigmoid(2x) - 1, so that one call serves all four gates.
        doubled = torch.tensor([1.0, 1, 2, 1], device=months.device).repeat_interleave(UNITS)
        recurrent = self.recurrent * doubled
        states: list[torch.Tensor] = []
        cell = None
        for gates in torch.baddbmm(self.bias * doubled, months, self.input * doubled).split(lag, dim=1):
            if states:
                gates = torch.baddbmm(gates, states[-1], recurrent)
            admit, keep, candidate, emit = gates.sigmoid().chunk(4, dim=-1)
            news = admit * (2 * candidate - 1)
            cell = news if cell is None else torch.addcmul(news, keep, cell)
            states.append(emit * cell.tanh())
        return torch.cat(states, dim=1)


class LSTMStack(torch.nn.Module):
    """`count` independent two-layer networks: (count, 120, inputs) gives (count, 120)."""

    def __init__(self, count: int, inputs: int, steps: int) -> None:
        super().__init__()
        if steps not in STEP_PLANS:
            raise InputError(f"steps {steps} does not divide {SPAN}. Choose from {STEP_PLANS}.")
        self.lag = SPAN // steps
        self.layers = torch.nn.ModuleList([_Layer(count, inputs), _Layer(count, UNITS)])
        self.head, self.offset = _weights(count, UNITS, 1), _weights(count, 1, 1)

    def forward(self, months: torch.Tensor) -> torch.Tensor:
        for layer in self.layers:
            months = layer(months, self.lag)
        return torch.baddbmm(self.offset, months, self.head)[..., 0]


class TrainedLSTMs:
    """One network for each of `series`, (count, months, inputs), whose first input is the smoothed number."""

    def __init__(self, series: np.ndarray, steps: int, epochs: int = EPOCHS, seed: int = 0) -> None:
        count, length, inputs = series.shape
        self._mean, self._spread = series.mean(axis=1, keepdims=True), series.std(axis=1, keepdims=True)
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
