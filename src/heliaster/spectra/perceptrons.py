"""Small multilayer perceptrons in NumPy, so that the default method trains and runs without PyTorch."""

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


def fit_perceptron(
    inputs: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    *,
    hidden: tuple[int, ...],
    steps: int,
    seed: int,
    learning_rate: float = 8e-3,
    decay: float = 0.1,
) -> list[np.ndarray]:
    """Return layers fitted by AdamW under absolute loss, which shrugs off wrong labels.

    `inputs` is (rows, features) and `targets` (rows, labels), both float32 and of about unit size.
    Rows are drawn in proportion to `weights`.
    """
    generator = np.random.default_rng(seed)
    layers = [
        generator.standard_normal((before + 1, after), dtype=np.float32) / before**0.5
        for before, after in pairwise([inputs.shape[1], *hidden, targets.shape[1]])
    ]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step, rows in enumerate(generator.choice(len(inputs), (steps, BATCH), p=weights / weights.sum())):
        rate = learning_rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        slopes = gradients(layers, inputs[rows], targets[rows])
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + decay * layer)
    return layers


def gradients(layers: list[np.ndarray], inputs: np.ndarray, targets: np.ndarray) -> list[np.ndarray]:
    """Return each layer's gradient of the Huber loss, summed over labels and averaged over rows."""
    values, derivatives = [inputs], []
    for layer in layers[:-1]:
        summed = _affine(layer, values[-1])
        gate = _sigmoid(summed)
        values.append(summed * gate)
        derivatives.append(gate + values[-1] * (1 - gate))
    pull = ((_affine(layers[-1], values[-1]) - targets) / _ROUNDED_CORNER).clip(-1, 1) / len(inputs)
    slopes = []
    for layer in reversed(layers):
        slopes.append(np.vstack([values.pop().T @ pull, pull.sum(axis=0)]))
        if derivatives:
            pull = (pull @ layer[:-1].T) * derivatives.pop()
    return slopes[::-1]


def _affine(layer: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values @ layer[..., :-1, :] + layer[..., -1:, :]


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)
