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
"""A function of outputs and targets that returns the gradient of a loss with respect to the outputs."""

BATCH = 128
_MOST_STACKED_WEIGHTS = 25_000  # A larger stack of networks no longer fits in the processor's cache.
_WORK_FOR_PROCESSES = 2e8  # From this many weights times steps, it pays to train in several processes.
_WARM_UP_STEPS = 100
_HUBER_DELTA = 0.02


def absolute_loss(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of a Huber loss that is nearly the absolute error. It is zero where a target is NaN."""
    return np.where(np.isnan(targets), 0, ((outputs - targets) / _HUBER_DELTA).clip(-1, 1))


def cross_entropy(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the gradient of the softmax cross-entropy, for outputs that are logits and one-hot targets."""
    probabilities = np.exp((outputs - outputs.max(axis=-1, keepdims=True)).clip(min=-20))
    return probabilities / probabilities.sum(axis=-1, keepdims=True) - targets


@dataclass(frozen=True)
class Perceptrons:
    """An ensemble of multilayer perceptrons of the same shape, each trained without one cross-validation fold.

    Each item of `layers` has shape (networks, inputs + 1, outputs). Its last row holds the biases.
    """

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
        """Train `count` networks, of which network k leaves out the rows whose `folds` value is k.

        `weights` says how often each row is drawn. `fit_perceptrons` describes the other arguments.
        """
        size = sum(before * after for before, after in pairwise([inputs.shape[1], *hidden]))
        jobs = cores() if size * count * steps > _WORK_FOR_PROCESSES else 1
        groups = np.array_split(
            np.arange(count), min(count, max(jobs, size * count // _MOST_STACKED_WEIGHTS))
        )
        fit = partial(fit_perceptrons, inputs, targets, hidden=hidden, steps=steps, **options)
        fits = (partial(fit, weights * (folds != group[:, None]), seed + group) for group in groups)
        stacks = zip(*in_processes(call, fits, min(jobs, len(groups))), strict=True)
        # Half precision loses nothing that matters, and halves the file.
        layers = [np.concatenate(stack).astype(np.float16).astype(np.float32) for stack in stacks]
        # The weights of an input that was constant in training mean nothing, so they are folded into the bias.
        constant = np.flatnonzero(np.ptp(inputs, axis=0) == 0)
        layers[0][:, -1] += inputs[0, constant] @ layers[0][:, constant]
        layers[0][:, constant] = 0
        return cls(layers)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Return the mean of the networks' outputs, with shape (rows, outputs)."""
        return forward(self.layers, inputs).mean(axis=0)

    def held_out(self, inputs: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Return for each row the outputs of the network that was trained without its fold."""
        outputs = np.empty((len(inputs), self.layers[-1].shape[-1]), np.float32)
        for fold in np.unique(folds):
            outputs[folds == fold] = forward([layer[fold] for layer in self.layers], inputs[folds == fold])
        return outputs

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays that a model file stores."""
        return {f"layer{index}": layer for index, layer in enumerate(self.layers)}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild the networks from the arrays of `dump`."""
        layer_count = sum(key.startswith("layer") for key in arrays)
        return cls([arrays[f"layer{index}"] for index in range(layer_count)])


def forward(layers: list[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Run `inputs`, of shape (rows, features), through a perceptron with SiLU activations.

    Each layer has shape (inputs + 1, outputs), and its last row holds the biases. If the layers of several networks
    are stacked along a first axis, the result has that axis too.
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
    """Train several independent perceptrons side by side with AdamW, and return their stacked layers.

    Parameters
    ----------
    inputs, targets : ndarray
        Float32 values of about unit size, with shapes (rows, features) and (rows, outputs).
    weights : ndarray of shape (networks, rows)
        Each network draws its training rows with probabilities proportional to its weights.
    seeds : sequence of int
        The random seed of each network.
    hidden : tuple of int
        The widths of the hidden layers.
    steps : int
        The number of minibatches.
    learning_rate, decay : float
        The peak learning rate, which falls linearly to zero after a warm-up, and the weight decay.
    loss : callable
        The gradient of the loss with respect to the outputs.
    start : ndarray of shape (outputs,), optional
        The values near which the outputs begin.
    jitter : ndarray of shape (features,), optional
        The standard deviation of the noise that is added to each input during training.
    """
    generators = list(map(np.random.default_rng, seeds))
    layers = [
        np.stack(
            [generator.standard_normal((before + 1, after), dtype=np.float32) for generator in generators]
        )
        / before**0.5
        for before, after in pairwise([inputs.shape[1], *hidden, targets.shape[1]])
    ]
    if start is not None:
        layers[-1][:, :-1], layers[-1][:, -1] = 0.1 * layers[-1][:, :-1], start
    draws = [
        generator.choice(len(inputs), (steps, BATCH), p=probabilities / probabilities.sum()).astype(np.int32)
        for generator, probabilities in zip(generators, weights, strict=True)
    ]
    if jitter is not None:
        noise = jitter * np.random.default_rng(0).standard_normal((61, BATCH, len(jitter)), np.float32)
    first_moments, second_moments = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step, rows in enumerate(np.stack(draws, axis=1)):
        rate = learning_rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        minibatch = inputs.take(rows, axis=0)
        if jitter is not None:
            minibatch += noise[step % len(noise)]
        layer_gradients = gradients(layers, minibatch, targets.take(rows, axis=0), loss)
        for layer, gradient, first, second in zip(
            layers, layer_gradients, first_moments, second_moments, strict=True
        ):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient * gradient - second)
            layer -= rate * (first / (np.sqrt(second) + 1e-8) + decay * layer)
    return layers


def gradients(
    layers: list[np.ndarray], inputs: np.ndarray, targets: np.ndarray, loss: Loss = absolute_loss
) -> list[np.ndarray]:
    """Backpropagate, and return the gradient of the loss for each layer, summed over outputs and averaged over rows."""
    values, derivatives, count = [inputs], [], inputs.shape[-2]
    for layer in layers[:-1]:
        active = _affine(layer, values[-1])
        gate = sigmoid(active)
        active *= gate
        values.append(active)
        derivatives.append(gate + active * (1 - gate))
    upstream = loss(_affine(layers[-1], values[-1]), targets) / count
    layer_gradients, ones = [], np.ones((1, count), upstream.dtype)
    for layer in reversed(layers):
        layer_gradients.append(np.concatenate([values.pop().mT @ upstream, ones @ upstream], axis=-2))
        if derivatives:
            upstream = upstream @ layer[..., :-1, :].mT
            upstream *= derivatives.pop()
    return layer_gradients[::-1]


def _affine(layer: np.ndarray, values: np.ndarray) -> np.ndarray:
    summed = values @ layer[..., :-1, :]
    summed += layer[..., -1:, :]
    return summed


def sigmoid(values: np.ndarray) -> np.ndarray:
    """Return the logistic function 1 / (1 + exp(-values)), computed with tanh so that it cannot overflow."""
    gate = np.tanh(0.5 * values)
    gate += 1
    gate *= 0.5
    return gate
