"""The estimator behind the keyword network: a perceptron with one hidden layer of 200 ReLU units."""

from collections.abc import Iterator

import numpy as np

from heliaster.core.methods import State
from heliaster.errors import InputError
from heliaster.networks import dump_weights, load_weights, seeded, train

# isort: split
import torch

_HIDDEN = 200
_SMOTE_NEIGHBOURS = 5


class Perceptron(torch.nn.Module):
    """A perceptron that standardises its inputs, and stores their mean and standard deviation with its weights.

    It always runs on the CPU, because it is too small to gain from a GPU.
    """

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(
        self, inputs: int, epochs: int, batch_size: int, learning_rate: float, seed: int = 0
    ) -> None:
        super().__init__()
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.seed = seed
        # Squaring an energy of 1e23 overflows float32.
        self.register_buffer("mean", torch.zeros(inputs, dtype=torch.float64))
        self.register_buffer("spread", torch.ones(inputs, dtype=torch.float64))
        with seeded(seed):
            self.layers = torch.nn.Sequential(
                torch.nn.Linear(inputs, _HIDDEN), torch.nn.ReLU(), torch.nn.Linear(_HIDDEN, 2)
            )

    def fit(self, values: np.ndarray, labels: np.ndarray) -> None:
        """Balance (rows, keywords) `values` with SMOTE, standardise them, and train by plain SGD."""
        values, labels = _balance(values, labels.astype(np.int64), self.seed)
        spread = values.std(axis=0)
        self.mean = torch.tensor(values.mean(axis=0))
        self.spread = torch.tensor(np.where(spread > 0, spread, 1))
        inputs = self._standardise(values)
        targets = torch.from_numpy(labels)

        def batches(generator: np.random.Generator) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
            order = generator.permutation(len(targets))
            return zip(
                inputs[order].split(self.batch_size), targets[order].split(self.batch_size), strict=True
            )

        self.history_ = train(
            self,
            torch.optim.SGD(self.parameters(), self.learning_rate, fused=True),
            lambda batch, target: torch.nn.functional.cross_entropy(self.layers(batch), target),
            batches,
            epochs=self.epochs,
            seed=self.seed,
            description="Training the keyword network",
        )

    @torch.inference_mode()
    def decision_function(self, values: np.ndarray) -> np.ndarray:
        """Return each row's log odds of a flare. They assume that half of all rows flare, as after SMOTE."""
        return self.layers(self._standardise(values)).diff()[:, 0].double().numpy()

    def dump(self) -> State:
        return {}, {"safetensors": dump_weights(self)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        load_weights(self, weights["safetensors"])

    def _standardise(self, values: np.ndarray) -> torch.Tensor:
        return ((torch.tensor(values) - self.mean) / self.spread).float()


def _balance(values: np.ndarray, labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Add synthetic rows of the rarer outcome, by SMOTE, until both outcomes are equally common."""
    from imblearn.over_sampling import SMOTE

    rarer = np.bincount(labels, minlength=2).min()
    if rarer < 2:
        raise InputError(
            "The keyword network balances its training set by SMOTE, which needs at least two samples with a flare "
            "and two without. Give more records."
        )
    return SMOTE(k_neighbors=min(_SMOTE_NEIGHBOURS, rarer - 1), random_state=seed).fit_resample(
        values, labels
    )
