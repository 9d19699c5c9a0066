"""A convolutional network that scores images of active regions for the risk of a flare, built with timm."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.methods import State
from heliaster.errors import InputError, ServiceError
from heliaster.flares.images.cache import cached_pixels
from heliaster.flares.images.decoding import read_grey
from heliaster.flares.methods.checkpoints import checkpoint_file
from heliaster.flares.methods.logistic_fit import logit
from heliaster.networks import choose_device, dump_weights, load_weights, seeded, train

# isort: split
# heliaster.networks is imported first because, if PyTorch is missing, its error says how to install it.
import timm
import torch

from heliaster.flares.methods.magnetograms.recipes import PAPERS_GREY_SCALE, RECIPES, GreyScale

_PIXELS_AT_ONCE = 2**20
# A batch of 64 at 512 x 512 would keep about 20 GB of Inception's activations for the backward pass.
_RECOMPUTE_ABOVE_PIXELS = 2**22
# Only long runs save checkpoints, which would take a tenth of the time of a run of a few minutes.
_CHECKPOINT_ABOVE_PIXELS = 2**28


@dataclass
class ImageNetwork:
    """A convolutional network as an estimator. Its inputs are the locations of image files.

    Attributes
    ----------
    architecture : timm's name of the network, "resnet34" or "inception_v4".
    size : the side of the square to which each image is stretched, in pixels.
    epochs, batch_size, learning_rate, pretrained, recipe : see `image_classifier.ImageTraining`.
    """

    architecture: str
    size: int
    epochs: int
    batch_size: int
    learning_rate: float
    pretrained: bool = False
    seed: int = 0
    recipe: str = "default"

    def fit(
        self, locations: Iterable[str], labels: np.ndarray, region_days: np.ndarray | None = None
    ) -> None:
        """Train the network on the images at `locations`. A long run that was killed resumes from its last epoch.

        Parameters
        ----------
        labels : (images,) values that are 1 if a flare followed the image, and otherwise 0. With shape
            (images, classes), the further columns label other classes of flare, with NaN where unknown.
        region_days : (images,) integers that are equal for the images of one region on one day. By default each
            image counts as a day of its own.
        """
        all_locations = pd.Index(list(locations))
        # An image serves several samples when records or issue times come more often than images.
        first_uses = np.flatnonzero(~all_locations.duplicated())
        pixels = cached_pixels(all_locations[first_uses], self.size)
        used = first_uses[pixels.readable]
        labels = labels.reshape(len(all_locations), -1)[used].astype(np.float32)
        days = used if region_days is None else region_days[used]
        if len(np.unique(labels[:, 0])) < 2:
            raise InputError(
                f"Of {len(pixels):,} readable images to learn from, {int(labels[:, 0].sum()):,} precede a flare. "
                "Training needs both kinds of image, with and without a flare. Give more images."
            )

        recipe = RECIPES[self.recipe]
        self.grey_scale_ = recipe.grey_scale(pixels)
        with seeded(self.seed):
            module = _untrained(self.architecture, self.pretrained)
        recipe.initialise_last_layer(module.get_classifier())
        self._set_module(module)
        rates = pd.DataFrame(labels).mean().fillna(0).to_numpy()
        base_log_odds = torch.tensor(logit(rates), dtype=torch.float32, device=self.device_)

        def batches(generator: np.random.Generator) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
            order = recipe.epoch_order(days, generator)
            batch_size = min(self.batch_size, len(order))
            # A short last batch would give noisy normalisation statistics, so this epoch leaves it out.
            in_full_batches = len(order) // batch_size * batch_size
            for rows in order[:in_full_batches].reshape(-1, batch_size):
                images = recipe.augmented(pixels[rows], generator)
                yield torch.from_numpy(images), torch.from_numpy(labels[rows])

        def loss(grey: torch.Tensor, batch_labels: torch.Tensor) -> torch.Tensor:
            logits = self._training_logits(self._as_input(grey))
            return recipe.loss(_log_odds(logits.float()), batch_labels, base_log_odds)

        optimizer, schedule = recipe.optimisation(self.module_, self.learning_rate, self.epochs)
        checkpoint = None
        if self.epochs * len(pixels) * self.size**2 > _CHECKPOINT_ABOVE_PIXELS:
            checkpoint = checkpoint_file(astuple(self), b"".join(pixels.keys), labels, days)
        self.history_ = train(
            self.module_,
            optimizer,
            loss,
            batches,
            epochs=self.epochs,
            seed=self.seed,
            schedule=schedule,
            bfloat16=True,
            checkpoint=checkpoint,
            description=f"Training {self.architecture}",
        )

    @torch.inference_mode()
    def decision_function(self, locations: Iterable[str]) -> np.ndarray:
        """Return each image's score, or NaN where the image is absent or damaged.

        With the paper's recipe, the score is the log odds of a flare. With the default recipe, it is those log odds
        minus the log odds of the average training image. Scores are remembered, so each image is run only once.
        """
        pixels = cached_pixels(locations, self.size)
        new = {key: row for row, key in enumerate(pixels.keys) if key not in self._known_scores}
        keys = list(new)
        rows = np.array(list(new.values()))
        step = _PIXELS_AT_ONCE // self.size**2
        for start in range(0, len(new), step):
            grey = torch.from_numpy(pixels[rows[start : start + step]]).to(self.device_)
            new_scores = _log_odds(self.module_(self._as_input(grey))).tolist()
            self._known_scores.update(zip(keys[start : start + step], new_scores, strict=True))
        scores = np.full(len(pixels.readable), np.nan)
        scores[pixels.readable] = [self._known_scores[key] for key in pixels.keys]
        return scores

    def attribution(self, location: str, steps: int = 16) -> np.ndarray:
        """Return how much each pixel adds to an image's score, as an array of shape (size, size).

        The values are integrated gradients, taken in `steps` steps from an evenly grey image to the real one. A class
        activation map would be no finer than the network's last layer, which is 4 x 4 at the paper's size.
        """
        image = self._as_input(torch.tensor(read_grey(location, self.size)[None], device=self.device_))
        fractions = (torch.arange(steps, device=self.device_) + 0.5) / steps
        total = torch.zeros_like(image[0])
        for part in fractions.split(_PIXELS_AT_ONCE // self.size**2):
            faded = (part[:, None, None, None] * image).requires_grad_()
            total += torch.autograd.grad(_log_odds(self.module_(faded)).sum(), faded)[0].sum(dim=0)
        return (image * total / steps)[0, 0].cpu().numpy()

    def dump(self) -> State:
        """Return the grey scale and the network's weights, for a model file."""
        return {"grey_scale": np.array(self.grey_scale_)}, {"safetensors": dump_weights(self.module_)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        """Rebuild the trained network from the arrays and weights that `dump` returned."""
        self.grey_scale_ = PAPERS_GREY_SCALE if self.recipe == "paper" else GreyScale(*arrays["grey_scale"])
        with torch.device("meta"):  # Drawing random weights would take longer than reading the real ones.
            module = _create(self.architecture)
        load_weights(module, weights["safetensors"])
        self._set_module(module)

    def _set_module(self, module: Any) -> None:
        self.device_ = choose_device()
        self.module_ = module.to(self.device_, torch.float32, memory_format=torch.channels_last).eval()
        self._known_scores: dict[bytes, float] = {}

    def _as_input(self, grey: torch.Tensor) -> torch.Tensor:
        """Turn uint8 of shape (images, size, size) into scaled floats of shape (images, 1, size, size)."""
        scaled = (grey[..., None].float() - self.grey_scale_.centre) / self.grey_scale_.spread
        return scaled.permute(0, 3, 1, 2)

    def _training_logits(self, images: torch.Tensor) -> torch.Tensor:
        """Run the network on a training batch. To save memory on large batches, Inception recomputes activations."""
        if self.architecture != "inception_v4" or images.numel() <= _RECOMPUTE_ABOVE_PIXELS:
            return self.module_(images)
        from torch.utils.checkpoint import checkpoint_sequential

        blocks = self.module_.features
        features = checkpoint_sequential(blocks, len(blocks), images, use_reentrant=False)
        return self.module_.forward_head(features)


def _log_odds(logits: torch.Tensor) -> torch.Tensor:
    """Turn the (images, 2) logits of no flare and of a flare into the (images,) log odds of a flare."""
    return logits[:, 1] - logits[:, 0]


def _create(architecture: str, pretrained: bool = False) -> Any:
    """Return timm's network for one channel and two classes: no flare and flare."""
    # By default, timm starts each residual branch of a ResNet at zero. Only the strided shortcuts are then left, and
    # they skip most pixels. In a short training on small images, the network stays blind to those pixels.
    options: dict[str, Any] = {"zero_init_last": False} if architecture == "resnet34" else {}
    return timm.create_model(architecture, pretrained, in_chans=1, num_classes=2, **options)


def _untrained(architecture: str, pretrained: bool) -> Any:
    """Return the network from which training starts, with ImageNet weights if `pretrained` and else random ones."""
    if pretrained:
        try:
            return _create(architecture, pretrained=True)
        except Exception as error:  # The hub's client lets the errors of its HTTP library through.
            raise ServiceError(
                f"The ImageNet weights of {architecture} could not be downloaded from the Hugging Face hub. Check "
                "the connection, or train without pretrained=true."
            ) from error
    module = _create(architecture)
    if architecture == "inception_v4":
        # Inception has no residual connections, so its gradients are noise for hundreds of steps unless most ReLUs
        # start in their linear range. A bias of 1 puts them there.
        for layer in module.features[:-1].modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                torch.nn.init.ones_(layer.bias)
    return module
