"""Small multilayer perceptrons in NumPy, so that the default method trains and runs without PyTorch."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

BATCH = 128
_WARM_UP_STEPS = 100
_ROUNDED_CORNER = 0.02


def forward(layers: list[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Run `inputs` (rows, features) through layers of (inputs + 1, outputs), whose last row is the bias.

    Layers may be stacked along a first axis, one for each network, and then the result is too.
    """
    values = inputs
    for layer in layers[:-1]:
        values = _affine(layer, values)
        values *= _sigmoid(values)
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
) -> list[np.ndarray]:
    """Return stacked layers fitted by AdamW under absolute loss, which shrugs off wrong labels.

    `inputs` is (rows, features) and `targets` (rows, labels), both float32 and of about unit size. Each network
    has its seed, and draws rows in proportion to its row of `weights`. They only share the array operations.
    """
    generators = list(map(np.random.default_rng, seeds))
    layers = [
        np.stack([own.standard_normal((before + 1, after), dtype=np.float32) for own in generators])
        / before**0.5
        for before, after in pairwise([inputs.shape[1], *hidden, targets.shape[1]])
    ]
    draws = [
        own.choice(len(inputs), (steps, BATCH), p=chances / chances.sum()).astype(np.int32)
        for own, chances in zip(generators, weights, strict=True)
    ]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step, rows in enumerate(np.stack(draws, axis=1)):
        rate = learning_rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        slopes = gradients(layers, inputs.take(rows, axis=0), targets.take(rows, axis=0))
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + decay * layer)
    return layers


def gradients(layers: list[np.ndarray], inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Return each layer's gradient of the Huber loss, summed over labels and averaged over rows."""
    values, derivatives, count = [inputs], [], inputs.shape[-2]
    for layer in layers[:-1]:
        active = _affine(layer, values[-1])
        gate = _sigmoid(active)
        active *= gate
        values.append(active)
        derivatives.append(gate + active * (1 - gate))
    pull = ((_affine(layers[-1], values[-1]) - targets) / _ROUNDED_CORNER).clip(-1, 1) / count
    slopes, ones = [], np.ones((1, count), pull.dtype)
    for layer in reversed(layers):
        slopes.append(np.concatenate([values.pop().mT @ pull, ones @ pull], axis=-2))
        if derivatives:
            pull = pull @ layer[..., :-1, :].mT
            pull *= derivatives.pop()
    return slopes[::-1]


def _affine(layer: np.ndarray, values: np.ndarray) -> np.ndarray:
    summed = values @ layer[..., :-1, :]
    summed += layer[..., -1:, :]
    return summed


def _sigmoid(values: np.ndarray) -> np.ndarray:
    gate = np.tanh(0.5 * values)
    gate += 1
    gate *= 0.5
    return gate
