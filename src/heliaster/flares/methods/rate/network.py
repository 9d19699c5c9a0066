"""An ensemble of small neural networks that turns features into flare rates. NumPy trains and runs it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.flares.methods.rate.grid import HOURS, TINY, Grid

_STORED = ("centre", "scale", "first", "first_bias", "second", "linear", "bias")
_LARGEST_SCORE = 6  # Standardised features are clipped at this many standard deviations from the mean.
_LEARNING_RATE, _WARM_UP_STEPS = 4e-3, 30
_BATCHES_AN_EPOCH, _SMALLEST_BATCH, _LARGEST_BATCH = 250, 8, 256
# Multiplying by this matrix sums the rates of the bins up to each horizon.
_UP_TO_EACH_HORIZON = np.triu(np.ones((HOURS.size, HOURS.size), np.float32))


@dataclass
class Network:
    """A set of small neural networks, called members, whose outputs are averaged and turned into flare rates.

    For a row's standardised features z, each member computes::

        outputs = relu(z @ first + first_bias) @ second + z @ linear + bias

    The outputs are the coefficients of the grid's polynomial basis, and the rates are
    softplus(outputs @ basis + offsets). The linear term lets the rates keep rising for the most extreme regions.

    Attributes
    ----------
    grid
        The flare classes and the polynomial basis.
    centre, scale
        The mean of each feature and one over its standard deviation, so that z = (features - centre) * scale. The
        scale is 0 for a constant feature.
    first, first_bias
        The hidden layer's weights and biases, of shapes (members, features, hidden) and (members, 1, hidden).
    second
        The weights from the hidden layer to the outputs, of shape (members, hidden, terms).
    linear
        The weights from the features directly to the outputs, of shape (members, features, terms).
    bias
        The outputs' biases, of shape (members, 1, terms).
    """

    grid: Grid
    centre: np.ndarray
    scale: np.ndarray
    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    linear: np.ndarray
    bias: np.ndarray

    @classmethod
    def untrained(
        cls,
        grid: Grid,
        features: np.ndarray,
        members: int,
        hidden: int,
        generator: np.random.Generator,
        usable: np.ndarray,
    ) -> Self:
        """Return `members` networks with random weights, each with `hidden` hidden units.

        `grid` holds the flare classes and the bins of lead time for which the networks give rates. `features` is the
        training data, with a row for each case and a column for each feature. The rows that the mask `usable` marks
        set the mean and the scale by which each feature is standardised.
        """
        feature_count, terms = features.shape[1], len(grid.basis)
        centre = np.zeros(feature_count, np.float32)
        scale = np.zeros(feature_count, np.float32)
        for index, column in enumerate(features.T):
            known = column[usable & np.isfinite(column)].astype(np.float64)
            if len(known) and known.min() < known.max():
                centre[index] = known.mean()
                scale[index] = 1 / known.std()
        first = generator.normal(0, 0.5 / np.sqrt(feature_count), (members, feature_count, hidden))
        second = generator.normal(0, 0.3 / np.sqrt(hidden), (members, hidden, terms))
        return cls(
            grid,
            centre,
            scale,
            first=first.astype(np.float32),
            first_bias=np.zeros((members, 1, hidden), np.float32),
            second=second.astype(np.float32),
            linear=np.zeros((members, feature_count, terms), np.float32),
            bias=np.zeros((members, 1, terms), np.float32),
        )

    @property
    def weights(self) -> list[np.ndarray]:
        """The arrays that training changes, in the order of `gradients`."""
        return [self.first, self.first_bias, self.second, self.linear, self.bias]

    def standardise(self, features: np.ndarray) -> np.ndarray:
        """Standardise an array of shape (cases, features), and clip it to -6 to 6. A missing value becomes 0."""
        scores = features - self.centre
        scores *= self.scale
        np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE, out=scores)
        scores[np.isnan(scores)] = 0
        return scores

    def rates(self, scores: np.ndarray, offsets: np.ndarray, members: slice = slice(None)) -> np.ndarray:
        """Return flare rates of shape (cases, classes, bins), from the mean of the `members`, by default all.

        `scores` holds the (n, features) standardised features. The `offsets` are added to the log rates.
        """
        _, outputs = self._forward(scores, members)
        return self._as_rates(outputs.mean(axis=0), offsets)

    def fit(
        self,
        scores: np.ndarray,
        offsets: np.ndarray,
        strongest: np.ndarray,
        folds: np.ndarray,
        epochs: float,
        weight_decay: float,
        generator: np.random.Generator,
        usable: np.ndarray,
    ) -> np.ndarray:
        """Train the members by AdamW, and return each row's (classes, bins) rates from the member that did not see it.

        Parameters
        ----------
        scores, offsets
            The standardised features and the offsets of the log rates, as for `rates`.
        strongest
            The peak flux, in W/m2, of the strongest flare within each horizon, of shape (n, horizons).
        folds
            For each row, the index of the member that must not learn from the row.
        epochs, weight_decay
            The number of passes over the usable rows, and the weight decay of AdamW.
        generator
            The random numbers that shuffle the rows.
        usable
            A boolean mask of the rows that may be learned from.
        """
        batches = _batches(folds, usable, len(self.first), epochs, generator)
        self.bias[:] = self._base_outputs(offsets[usable], strongest[usable])
        # The batches gather rows, which is quickest if each row lies in one piece.
        scores = np.ascontiguousarray(scores)
        mean_gradients = [np.zeros_like(array) for array in self.weights]
        mean_squares = [np.zeros_like(array) for array in self.weights]
        for step, rows in enumerate(batches, 1):
            learning_rate = _LEARNING_RATE * (1 - step / len(batches)) * min(1, step / _WARM_UP_STEPS)
            gradients = self.gradients(scores.take(rows, axis=0), offsets.take(rows, axis=0), strongest[rows])
            # This is Adam, with decay rates of 0.9 and 0.99 for the running means of the gradient and its square.
            for array, gradient, mean, square in zip(
                self.weights, gradients, mean_gradients, mean_squares, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                array -= learning_rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7)
            for array in (self.first, self.second, self.linear):
                array *= 1 - learning_rate * weight_decay

        held_out = np.empty((len(scores), *self.grid.shape), np.float32)
        for member in range(len(self.first)):
            in_fold = folds == member
            held_out[in_fold] = self.rates(scores[in_fold], offsets[in_fold], slice(member, member + 1))
        return held_out

    def gradients(self, scores: np.ndarray, offsets: np.ndarray, strongest: np.ndarray) -> list[np.ndarray]:
        """Return the gradient of the loss with respect to each of the `weights`, by backpropagation.

        Each member has its own batch, so the arguments have the shape (members, batch, ...). The loss is the
        cross-entropy, summed over every class and horizon and averaged over the batch. Each array named `by_X` is
        the derivative of the loss with respect to X.
        """
        members, batch, _ = scores.shape
        hidden, outputs = self._forward(scores)
        rates = self._as_rates(outputs, offsets)
        probability = -np.expm1(-(rates.reshape(-1, HOURS.size) @ _UP_TO_EACH_HORIZON))
        happened = self.grid.happened(strongest).reshape(probability.shape)

        by_hazard = 1 - happened / (probability + TINY)
        by_rate = (by_hazard @ _UP_TO_EACH_HORIZON.T).reshape(rates.shape)
        # The slope of the softplus is 1 - exp(-rate).
        by_log_rate = by_rate * -np.expm1(-rates)
        by_output = by_log_rate.reshape(members, batch, -1) @ self.grid.basis.T / batch
        by_hidden = by_output @ self.second.swapaxes(1, 2) * (hidden > 0)
        inputs = scores.swapaxes(1, 2)
        return [
            inputs @ by_hidden,
            by_hidden.sum(axis=1, keepdims=True),
            hidden.swapaxes(1, 2) @ by_output,
            inputs @ by_output,
            by_output.sum(axis=1, keepdims=True),
        ]

    def dump(self, prefix: str) -> dict[str, np.ndarray]:
        """Return the networks' arrays for a model file, under names that begin with `prefix`."""
        return {f"{prefix}_{name}": getattr(self, name) for name in _STORED}

    @classmethod
    def restore(cls, grid: Grid, prefix: str, arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild the networks that `dump` saved under this `prefix`."""
        return cls(grid, *(arrays[f"{prefix}_{name}"] for name in _STORED))

    def _forward(self, scores: np.ndarray, members: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Return the (members, n, hidden) activations and the (members, n, terms) outputs of the chosen members."""
        hidden = scores @ self.first[members]
        hidden += self.first_bias[members]
        np.maximum(hidden, 0, out=hidden)
        outputs = hidden @ self.second[members] + scores @ self.linear[members] + self.bias[members]
        return hidden, outputs

    def _as_rates(self, outputs: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        log_rates = (outputs @ self.grid.basis).reshape(*outputs.shape[:-1], *self.grid.shape)
        return _softplus(log_rates + offsets)

    def _base_outputs(self, offsets: np.ndarray, strongest: np.ndarray) -> np.ndarray:
        """Return the initial output biases, which give every row about the mean flare rates of the training set."""
        happened = self.grid.happened(strongest)
        first_flares = np.diff(happened.sum(axis=0), prepend=0)
        # Half a flare, spread by the usual power law, keeps a class that never occurred from getting the rate 0.
        first_flares = first_flares + 0.5 * self.grid.power_law * 24 / HOURS[-1]
        exposure = (~happened * _softplus(offsets)).sum(axis=0) + first_flares
        log_rates = np.log(first_flares / exposure).ravel()
        # The basis is fitted to these log rates by least squares, with less weight for cells that have few flares.
        weights = np.minimum(first_flares, 10).ravel() ** 0.25
        return np.linalg.lstsq(self.grid.basis.T * weights[:, None], log_rates * weights)[0]


def _batches(
    folds: np.ndarray, usable: np.ndarray, members: int, epochs: float, generator: np.random.Generator
) -> np.ndarray:
    """Return the row indices of every batch, of shape (steps, members, batch). No member gets a row of its own fold."""
    batch = int(np.clip(usable.sum() // _BATCHES_AN_EPOCH, _SMALLEST_BATCH, _LARGEST_BATCH))
    steps = max(int(epochs * usable.sum() / batch), _WARM_UP_STEPS)
    of_members = []
    for member in range(members):
        shuffled = generator.permutation(np.flatnonzero(usable & (folds != member)))
        of_members.append(np.resize(shuffled, (steps, batch)))
    return np.stack(of_members, axis=1)


def _softplus(values: np.ndarray) -> np.ndarray:
    """Return ln(1 + exp(x)), which is about exp(x) for very negative x and about x for large x."""
    return np.log1p(np.exp(np.clip(values, -25, 25)))
