"""A committee of small perceptrons that turns features into flare rates. NumPy trains and runs it."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from heliaster.flares.methods.rate.grid import FLUXES, HOURS, MIDDLES, TINY, WIDTHS, happened

_size, _lead = np.meshgrid(np.log10(FLUXES / 1e-5), np.log(MIDDLES / 18), indexing="ij")
_BASIS = np.array(
    [_size**0, _size / 2, _size**2 / 8, _size**3 / 30, _lead / 4, _lead**2 / 12, _size * _lead / 12],
    np.float32,
).reshape(-1, _size.size)
"""Polynomial basis in log flux and log lead time. The outputs are its coefficients, and their sum is the log rate."""
_LARGEST_SCORE = 6
_LEARNING_RATE, _WARM_UP_STEPS = 4e-3, 30
_BATCHES_AN_EPOCH, _LARGEST_BATCH = 250, 256


@dataclass
class Network:
    """Members with one hidden layer, each beside a linear path, so that extreme regions are not levelled off.

    Attributes
    ----------
    centre, scale : (features,) standardisation. The scale is 0 for a feature that never varied.
    first, first_bias : (members, features, hidden) and (members, 1, hidden).
    second, linear, bias : (members, hidden, shapes), (members, features, shapes) and (members, 1, shapes).
    """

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
        features: np.ndarray,
        members: int,
        hidden: int,
        generator: np.random.Generator,
        usable: np.ndarray,
    ) -> Self:
        """Start from random weights, and standardise by the `usable` rows of the (n, features) values."""
        centre, scale = np.zeros((2, features.shape[1]), np.float32)
        for place, column in enumerate(features.T):
            known = column[usable & np.isfinite(column)].astype(np.float64)
            if len(known) and known.min() < known.max():
                centre[place], scale[place] = known.mean(), 1 / known.std()
        count, shapes = len(centre), len(_BASIS)
        weights = [
            generator.normal(0, 0.5 / np.sqrt(count), (members, count, hidden)),
            np.zeros((members, 1, hidden)),
            generator.normal(0, 0.3 / np.sqrt(hidden), (members, hidden, shapes)),
            np.zeros((members, count, shapes)),
            np.zeros((members, 1, shapes)),
        ]
        return cls(centre, scale, *(array.astype(np.float32) for array in weights))

    def standardise(self, features: np.ndarray) -> np.ndarray:
        """Return (n, features) standard scores, 0 for what is not known."""
        scores = np.clip((features - self.centre) * self.scale, -_LARGEST_SCORE, _LARGEST_SCORE)
        scores[np.isnan(scores)] = 0
        return scores

    def rates(self, scores: np.ndarray, offsets: np.ndarray, members: slice = slice(None)) -> np.ndarray:
        """Return (n, sizes, bins) rates. `offsets` are added to their logarithms, and broadcast to that shape."""
        outputs = self._forward(scores, members)[1].mean(axis=0)
        return _softplus((outputs @ _BASIS).reshape(-1, FLUXES.size, HOURS.size) + offsets)

    def fit(
        self,
        scores: np.ndarray,
        offsets: np.ndarray,
        strongest: np.ndarray,
        folds: np.ndarray,
        epochs: float,
        decay: float,
        generator: np.random.Generator,
        usable: np.ndarray,
    ) -> np.ndarray:
        """Learn by AdamW from the `usable` rows, each member without its own fold. Return the held-out rates.

        `strongest` is the (n, horizons) peak flux of the strongest flare within each horizon. The loss is
        the cross-entropy of every size and horizon.
        """
        members = len(self.first)
        batch = int(np.clip(usable.sum() // _BATCHES_AN_EPOCH, 8, _LARGEST_BATCH))
        steps = max(int(epochs * usable.sum() / batch), _WARM_UP_STEPS)
        taught = [np.flatnonzero(usable & (folds != member)) for member in range(members)]
        draws = np.stack([np.resize(generator.permutation(rows), (steps, batch)) for rows in taught], axis=1)
        self.bias[:] = _base_rates(offsets[usable], strongest[usable])
        parameters = [self.first, self.first_bias, self.second, self.linear, self.bias]
        means, squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))
        for step, rows in enumerate(draws, 1):
            rate = _LEARNING_RATE * (1 - step / steps) * min(1, step / _WARM_UP_STEPS)
            gradients = self._gradients(scores[rows], offsets[rows], strongest[rows])
            for array, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                array -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-7)
            for array in (self.first, self.second, self.linear):
                array *= 1 - rate * decay
        held_out = np.empty((len(scores), FLUXES.size, HOURS.size), np.float32)
        for member in range(members):
            rows = folds == member
            held_out[rows] = self.rates(scores[rows], offsets[rows], slice(member, member + 1))
        return held_out

    def dump(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}_{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def restore(cls, name: str, arrays: dict[str, np.ndarray]) -> Self:
        return cls(*(arrays[f"{name}_{field.name}"] for field in fields(cls)))

    def _forward(self, scores: np.ndarray, members: slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        hidden = scores @ self.first[members]
        hidden += self.first_bias[members]
        np.maximum(hidden, 0, out=hidden)
        return hidden, hidden @ self.second[members] + scores @ self.linear[members] + self.bias[members]

    def _gradients(self, scores: np.ndarray, offsets: np.ndarray, strongest: np.ndarray) -> list[np.ndarray]:
        """Differentiate the loss on (members, batch, ...) rows."""
        hidden, outputs = self._forward(scores)
        rates = _softplus((outputs @ _BASIS).reshape(*outputs.shape[:2], FLUXES.size, HOURS.size) + offsets)
        running = np.triu(np.ones((HOURS.size, HOURS.size), np.float32))
        chance = -np.expm1(-(rates.reshape(-1, HOURS.size) @ running))
        by_hazard = 1 - happened(strongest).reshape(chance.shape) / (chance + TINY)
        by_cell = (by_hazard @ running.T).reshape(rates.shape) * -np.expm1(-rates)
        by_output = by_cell.reshape(*outputs.shape[:2], -1) @ _BASIS.T / scores.shape[1]
        by_hidden = by_output @ self.second.swapaxes(1, 2) * (hidden > 0)
        inputs = scores.swapaxes(1, 2)
        return [
            inputs @ by_hidden,
            by_hidden.sum(axis=1, keepdims=True),
            hidden.swapaxes(1, 2) @ by_output,
            inputs @ by_output,
            by_output.sum(axis=1, keepdims=True),
        ]


def _softplus(logits: np.ndarray) -> np.ndarray:
    return np.log1p(np.exp(np.clip(logits, -25, 25)))


def _base_rates(offsets: np.ndarray, strongest: np.ndarray) -> np.ndarray:
    """Return the outputs that give every row about the rates of all of them."""
    ended = happened(strongest)
    flared = np.diff(ended.sum(axis=0), prepend=0)
    # Sizes that never occurred continue the usual power law.
    flared = flared + 0.5 * (FLUXES[0] / FLUXES[:, None]) * WIDTHS / HOURS[-1]
    exposure = (~ended * _softplus(offsets)).sum(axis=0) + flared
    logs, weights = np.log(flared / exposure).ravel(), np.minimum(flared, 10).ravel() ** 0.25
    return np.linalg.lstsq(_BASIS.T * weights[:, None], logs * weights)[0]
