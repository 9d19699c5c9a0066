"""A convolutional network that classifies magnetograms, trained by the multimodal paper's recipe."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.methods import State
from heliaster.errors import InputError, ServiceError
from heliaster.flares.images.cache import cached_pixels
from heliaster.flares.images.decoding import ZERO_FIELD_GREY, read_grey
from heliaster.flares.methods.checkpoints import checkpoint_file
from heliaster.networks import choose_device, dump_weights, load_weights, seeded, train

# isort: split
# Importing heliaster.networks first says how to install PyTorch.
import torch

from heliaster.flares.methods.magnetograms import architectures

_MOMENTUM = 0.9
_GREY_LEVELS_PER_UNIT = 32
_PIXELS_AT_ONCE = 2**20
# A batch of 64 at 512 x 512 would keep about 20 GB of Inception's activations for the backward pass.
_RECOMPUTE_ABOVE_PIXELS = 2**22
# A run of a few minutes would spend a tenth of them on checkpoints.
_CHECKPOINT_ABOVE_PIXELS = 2**28


@dataclass
class ImageNetwork:
    """An estimator on image locations: "resnet34" or "inception_v4", for images stretched to `size`."""

    architecture: str
    size: int
    epochs: int
    batch_size: int
    learning_rate: float
    pretrained: bool = False
    seed: int = 0

    def fit(self, locations: Iterable[str], labels: np.ndarray) -> None:
        """Train on images with labels of 0 or 1, flipped at random. A long run resumes after a kill.

        The learning rate falls tenfold after half, and again after three quarters, of the epochs.
        """
        # Records come more often than images in some archives.
        once = pd.Series(labels, list(locations)).loc[lambda labelled: ~labelled.index.duplicated()]
        pixels = cached_pixels(once.index, self.size)
        targets = torch.tensor(once.to_numpy()[pixels.readable], dtype=torch.int64)
        if len(targets.unique()) < 2:
            raise InputError(
                f"Of {len(pixels):,} readable images to learn from, {int(targets.sum()):,} precede a flare. "
                "Training needs both kinds: give more images."
            )
        epochs, batch_size = self.epochs, min(self.batch_size, len(pixels))
        with seeded(self.seed):
            self._use(_untrained(self.architecture, self.pretrained))

        def batches(generator: np.random.Generator) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
            # A short last batch would give noisy normalisation statistics, so its images wait an epoch.
            order = generator.permutation(len(pixels))[: len(pixels) // batch_size * batch_size]
            for rows in order.reshape(-1, batch_size):
                yield torch.from_numpy(_flip_at_random(pixels[rows], generator)), targets[rows]

        def loss(grey: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.cross_entropy(self._training_logits(_as_input(grey)), target)

        optimizer = torch.optim.SGD(self.module_.parameters(), self.learning_rate, _MOMENTUM, fused=True)
        cuts = [math.ceil(epochs * fraction) for fraction in (0.5, 0.75)]
        long_run = epochs * len(pixels) * self.size**2 > _CHECKPOINT_ABOVE_PIXELS
        self.history_ = train(
            self.module_,
            optimizer,
            loss,
            batches,
            epochs=epochs,
            seed=self.seed,
            schedule=torch.optim.lr_scheduler.MultiStepLR(optimizer, cuts, gamma=0.1),
            bfloat16=True,
            checkpoint=checkpoint_file(astuple(self), b"".join(pixels.keys), targets.numpy())
            if long_run
            else None,
            description=f"Training {self.architecture}",
        )

    @torch.inference_mode()
    def decision_function(self, locations: Iterable[str]) -> np.ndarray:
        """Return each image's log odds of a flare, NaN where it is absent or damaged. Each is run only once."""
        pixels = cached_pixels(locations, self.size)
        new = {key: row for row, key in enumerate(pixels.keys) if key not in self._answers}
        keys, rows, step = list(new), np.array(list(new.values())), _PIXELS_AT_ONCE // self.size**2
        for start in range(0, len(new), step):
            grey = torch.from_numpy(pixels[rows[start : start + step]]).to(self.device_)
            answers = self.module_(_as_input(grey)).diff()[:, 0].tolist()
            self._answers.update(zip(keys[start : start + step], answers, strict=True))
        scores = np.full(len(pixels.readable), np.nan)
        scores[pixels.readable] = [self._answers[key] for key in pixels.keys]
        return scores

    def attribution(self, location: str, steps: int = 16) -> np.ndarray:
        """Return what each of an image's (size, size) pixels adds to the log odds, over a Sun with no field.

        These are integrated gradients. A class activation map would be no finer than the last layer, which is
        4 x 4 at the paper's size.
        """
        image = _as_input(torch.tensor(read_grey(location, self.size)[None], device=self.device_))
        fractions = (torch.arange(steps, device=self.device_) + 0.5) / steps
        total = torch.zeros_like(image[0])
        for part in fractions.split(_PIXELS_AT_ONCE // self.size**2):
            faded = (part[:, None, None, None] * image).requires_grad_()
            total += torch.autograd.grad(self.module_(faded).diff().sum(), faded)[0].sum(dim=0)
        return (image * total / steps)[0, 0].cpu().numpy()

    def dump(self) -> State:
        return {}, {"safetensors": dump_weights(self.module_)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        with torch.device("meta"):  # drawing random weights would take longer than reading the real ones
            module = _create(self.architecture)
        load_weights(module, weights["safetensors"])
        self._use(module)

    def _use(self, module: Any) -> None:
        self.device_ = choose_device()
        self.module_ = module.to(self.device_, torch.float32, memory_format=torch.channels_last).eval()
        self._answers: dict[bytes, float] = {}

    def _training_logits(self, images: torch.Tensor) -> torch.Tensor:
        if self.architecture != "inception_v4" or images.numel() <= _RECOMPUTE_ABOVE_PIXELS:
            return self.module_(images)
        from torch.utils.checkpoint import checkpoint_sequential

        blocks, head = self.module_[0], self.module_[1:]
        return head(checkpoint_sequential(blocks, len(blocks), images, use_reentrant=False))


def _create(architecture: str) -> torch.nn.Sequential:
    return {"resnet34": architectures.resnet34, "inception_v4": architectures.inception_v4}[architecture]()


def _untrained(architecture: str, pretrained: bool) -> torch.nn.Module:
    module = _create(architecture)
    if not pretrained:
        architectures.initialise(module)
        return module
    import timm

    try:
        module.load_state_dict(timm.create_model(architecture, True, in_chans=1, num_classes=2).state_dict())
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        raise ServiceError(
            f"The ImageNet weights of {architecture} could not be had from the Hugging Face hub. Check the "
            "connection, or train without pretrained=true."
        ) from error
    return module


def _as_input(grey: torch.Tensor) -> torch.Tensor:
    """Turn uint8 (images, size, size) into floats (images, 1, size, size) that are 0 where there is no field."""
    field = (grey[..., None].float() - ZERO_FIELD_GREY) / _GREY_LEVELS_PER_UNIT
    return field.permute(0, 3, 1, 2)


def _flip_at_random(images: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    for axis in (1, 2):
        chosen = generator.random(len(images)) < 0.5
        images[chosen] = np.flip(images[chosen], axis)
    return images
