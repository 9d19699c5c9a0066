"""The training loop of every network in the package."""

import copy
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch

from heliaster.core.files import PathLike, replacing
from heliaster.core.parallel import keep_freed_memory
from heliaster.core.progress import track
from heliaster.errors import InputError
from heliaster.networks.devices import mixed_precision

log = logging.getLogger(__name__)

Batch: TypeAlias = Sequence[torch.Tensor]


@dataclass
class History:
    """The mean training loss and the mean validation loss of each epoch that has run."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        """The number of epochs that have run since the lowest validation loss."""
        return len(self.validation) - 1 - int(np.argmin(self.validation)) if self.validation else 0


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed PyTorch inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def train(
    network: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    loss: Callable[..., torch.Tensor],
    batches: Callable[[np.random.Generator], Iterable[Batch]],
    *,
    epochs: int,
    seed: int = 0,
    validation: Callable[[], Iterable[Batch]] | None = None,
    patience: int | None = None,
    schedule: torch.optim.lr_scheduler.LRScheduler | None = None,
    bfloat16: bool = False,
    checkpoint: PathLike | None = None,
    description: str | None = "Training",
) -> History:
    """Train `network` in place, on the device that it is on, and leave it in evaluation mode.

    Parameters
    ----------
    loss : a function that takes a batch's tensors, runs the network and returns the batch's mean loss.
    batches : a function that takes a random generator and yields the shuffled batches of one epoch.
    validation : a function that yields held-out batches. If it is given, the network ends with the weights of the
        epoch that had the lowest validation loss.
    patience : training stops after this many epochs without a lower validation loss.
    schedule : a learning-rate schedule, which advances after each epoch.
    bfloat16 : whether to compute in bfloat16 on hardware where that is faster.
    checkpoint : a file that is saved after each epoch and removed at the end. A killed run resumes from this file,
        and ends with the same weights as an unbroken run. Its name must be unique to the data and the settings.
    description : the text of the progress bar, or None for no bar.

    Returns
    -------
    The losses of each epoch.
    """
    keep_freed_memory()
    device = next(network.parameters()).device
    parts: dict[str, Any] = {"network": network, "optimizer": optimizer}
    if schedule is not None:
        parts["schedule"] = schedule
    history, best = _resume(checkpoint, parts)

    def mean_loss(epoch_batches: Iterable[Batch], learn: bool) -> float:
        network.train(learn)
        total, count = torch.zeros((), device=device), 0
        for batch in epoch_batches:
            with torch.set_grad_enabled(learn), mixed_precision(device, bfloat16):
                value = loss(*(tensor.to(device, non_blocking=True) for tensor in batch))
            if learn:
                optimizer.zero_grad()
                value.backward()
                optimizer.step()
            total += value.detach() * len(batch[0])
            count += len(batch[0])
        return float(total) / count

    remaining = range(len(history.training), epochs)
    for epoch in track(remaining, description) if description else remaining:
        if patience is not None and history.epochs_since_best >= patience:
            break
        # Each epoch has its own seed, so that a resumed run equals an unbroken run.
        generator = np.random.default_rng([seed, epoch])
        with seeded(int(generator.integers(2**63))):
            history.training.append(mean_loss(batches(generator), learn=True))
        if not math.isfinite(history.training[-1]):
            raise InputError(
                f"Training diverged in epoch {epoch + 1}: the loss is not finite. Lower the learning rate."
            )
        if schedule is not None:
            schedule.step()
        if validation is not None:
            history.validation.append(mean_loss(validation(), learn=False))
            if history.epochs_since_best == 0:
                best = copy.deepcopy(network.state_dict())
        if checkpoint is not None:
            state = {name: part.state_dict() for name, part in parts.items()}
            with replacing(checkpoint) as draft:
                torch.save({**state, "history": asdict(history), "best": best}, draft)

    if best is not None:
        network.load_state_dict(best)
    if checkpoint is not None:
        Path(checkpoint).unlink(missing_ok=True)
    network.eval()
    return history


def _resume(checkpoint: PathLike | None, parts: dict[str, Any]) -> tuple[History, dict[str, Any] | None]:
    """Restore `parts` from the checkpoint, if there is one. Return the history and best weights so far."""
    if checkpoint is None or not Path(checkpoint).exists():
        return History(), None
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    for name, part in parts.items():
        part.load_state_dict(state[name])
    history = History(**state["history"])
    log.info("Resuming after epoch %d.", len(history.training))
    return history, state["best"]
