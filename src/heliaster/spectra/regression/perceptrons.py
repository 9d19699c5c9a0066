"""Small multilayer perceptrons in NumPy, so that the default method trains and runs without PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any, Self, TypeAlias

import numpy as np

from heliaster.core.parallel import cores, in_processes

Loss: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From outputs and targets to the gradient of a loss."""

BATCH = 128
_TOGETHER = 25_000  # weights to train in one stack, beyond which they leave the processor's cache
_WORTH_PROCESSES = 2e8  # weights times steps
_WARM_UP_STEPS = 100
_ROUNDED_CORNER = 0.02


def absolute_loss(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Huber's loss with a narrow corner, which shrugs off wrong labels. A missing target is NaN."""
    return np.where(np.isnan(targets), 0, ((outputs - targets) / _ROUNDED_CORNER).clip(-1, 1))


def cross_entropy(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For outputs that are log odds, and one-hot targets."""
    chances = np.exp((outputs - outputs.max(axis=-1, keepdims=True)).clip(min=-20))
    return chances / chances.sum(axis=-1, keepdims=True) - targets


@dataclass(frozen=True)
class Perceptrons:
    """Networks of one shape, each trained without one fold. `layers` are stacked, as for `forward`."""

    layers: list[np.ndarray]

    @classmethod
    def fit(
        cls,
        inputs: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        *,
        folds: np.ndarray,
        count: int,
        hidden: tuple[int, ...],
        steps: int,
        seed: int = 0,
        **options: Any,
    ) -> Self:
        """Fit `count` networks; see `fit_perceptrons`."""
        size = sum(before * after for before, after in pairwise([inputs.shape[1], *hidden]))
        jobs = cores() if size * count * steps > _WORTH_PROCESSES else 1
        groups = np.array_split(np.arange(count), min(count, max(jobs, size * count // _TOGETHER)))
        fit = partial(fit_perceptrons, inputs, targets, hidden=hidden, steps=steps, **options)
        fits = (partial(fit, weights * (folds != group[:, None]), seed + group) for group in groups)
        stacks = zip(*in_processes(call, fits, min(jobs, len(groups))), strict=True)
        # Half precision loses nothing that matters, and halves the file.
        layers = [np.concatenate(stack).astype(np.float16).astype(np.float32) for stack in stacks]
        # An input that never varied has taught nothing, so it must do nothing when it does vary.
        constant = np.flatnonzero(np.ptp(inputs, axis=0) == 0)
        layers[0][:, -1] += inputs[0, constant] @ layers[0][:, constant]
        layers[0][:, constant] = 0
        return cls(layers)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Return the networks' mean, (rows, outputs)."""
        return forward(self.layers, inputs).mean(axis=0)

    def held_out(self, inputs: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Return for each row the outputs of the network that was trained without its fold."""
        outputs = np.empty((len(inputs), self.layers[-1].shape[-1]), np.float32)
        for fold in np.unique(folds):
            outputs[folds == fold] = forward([layer[fold] for layer in self.layers], inputs[folds == fold])
        return outputs

    def dump(self) -> dict[str, np.ndarray]:
        return {f"layer{place}": layer for place, layer in enumerate(self.layers)}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(
            [arrays[f"layer{place}"] for place in range(sum(key.startswith("layer") for key in arrays))]
        )


def forward(layers: list[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Run `inputs` (rows, features) through layers of (inputs + 1, outputs), whose last row is the bias.

    Layers may be stacked along a first axis, one for each network, and then the result is too.
    """
    values = inputs
    for layer in layers[:-1]:
        values = _affine(layer, values)
        values *= sigmoid(values)
    return _affine(layers[-1], values)


def fit_perceptrons(
    inputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    seeds: Sequence[int],
    *,
    hidden: tuple[int, ...],
    steps: int,
    learning_rate: float = 8e-3,
    decay: float = 0.1,
    loss: Loss = absolute_loss,
    start: np.ndarray | None = None,
    jitter: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Return stacked layers fitted by AdamW.

    `inputs` is (rows, features) and `targets` (rows, labels), both float32 and of about unit size. Each network
    has its seed, and draws rows in proportion to its row of `weights`. They only share the array operations.
    With `start`, the outputs begin at those values. `jitter` is the noise to add to each input.
    """
    generators = list(map(np.random.default_rng, seeds))
    layers = [
        np.stack([own.standard_normal((before + 1, after), dtype=np.float32) for own in generators])
        / before**0.5
        for before, after in pairwise([inputs.shape[1], *hidden, targets.shape[1]])
    ]
    if start is not None:
        layers[-1][:, :-1], layers[-1][:, -1] = 0.1 * layers[-1][:, :-1], start
    draws = [
        own.choice(len(inputs), (steps, BATCH), p=chances / chances.sum()).astype(np.int32)
        for own, chances in zip(generators, weights, strict=True)
    ]
    if jitter is not None:
        noise = jitter * np.random.default_rng(0).standard_normal((61, BATCH, len(jitter)), np.float32)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step, rows in enumerate(np.stack(draws, axis=1)):
        rate = learning_rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        shown = inputs.take(rows, axis=0)
        if jitter is not None:
            shown += noise[step % len(noise)]
        slopes = gradients(layers, shown, targets.take(rows, axis=0), loss)
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + decay * layer)
    return layers


def gradients(
    layers: list[np.ndarray], inputs: np.ndarray, targets: np.ndarray, loss: Loss = absolute_loss
) -> list[np.ndarray]:
    """Return each layer's gradient of the loss, summed over labels and averaged over rows."""
    values, derivatives, count = [inputs], [], inputs.shape[-2]
    for layer in layers[:-1]:
        active = _affine(layer, values[-1])
        gate = sigmoid(active)
        active *= gate
        values.append(active)
        derivatives.append(gate + active * (1 - gate))
    upstream = loss(_affine(layers[-1], values[-1]), targets) / count
    slopes, ones = [], np.ones((1, count), upstream.dtype)
    for layer in reversed(layers):
        slopes.append(np.concatenate([values.pop().mT @ upstream, ones @ upstream], axis=-2))
        if derivatives:
            upstream = upstream @ layer[..., :-1, :].mT
            upstream *= derivatives.pop()
    return slopes[::-1]


def _affine(layer: np.ndarray, values: np.ndarray) -> np.ndarray:
    summed = values @ layer[..., :-1, :]
    summed += layer[..., -1:, :]
    return summed


def sigmoid(values: np.ndarray) -> np.ndarray:
    gate = np.tanh(0.5 * values)
    gate += 1
    gate *= 0.5
    return gate
