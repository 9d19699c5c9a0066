"""The model file: a zip of a JSON card, NumPy arrays and weights in their library's own safe format.

Nothing in it is unpickled or run.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from heliaster import __version__
from heliaster.core.files import PathLike, read_bytes, replacing
from heliaster.errors import HeliasterError, InputError

FORMAT_VERSION = 3
MAX_MODEL_BYTES = 2**31
MAX_CARD_BYTES = 2**24


@dataclass
class ModelFile:
    """A model's content.

    Attributes
    ----------
    card : method, settings, inputs and their units, training span, data checksums and scores, as JSON types.
    arrays : numeric arrays by name.
    weights : native XGBoost or safetensors bytes by name.
    """

    card: dict[str, Any]
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    weights: dict[str, bytes] = field(default_factory=dict)


def write_model(path: PathLike, subject: str, model: ModelFile) -> None:
    """Write a model of `subject` ("flares", "spectra"). The same model always gives the same bytes."""
    card = {**model.card, "format_version": FORMAT_VERSION, "subject": subject, "written_by": __version__}
    members = {"card.json": json.dumps(card, indent=1).encode()}
    for name, array in model.arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"arrays/{name}.npy"] = buffer.getvalue()
    members |= {f"weights/{name}": content for name, content in model.weights.items()}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            # A network's weights hardly shrink, and deflating them takes seconds.
            method = zipfile.ZIP_STORED if name.endswith("safetensors") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, method)


@contextmanager
def open_model(path: PathLike, subject: str) -> Iterator[ModelFile]:
    """Yield a model's content. Rebuild the model inside the block, where a missing part is called damage."""
    try:
        yield _read(path, subject)
    except HeliasterError:
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
        *(LookupError, ValueError, TypeError, AttributeError),
    ) as error:
        raise InputError(
            f"{path}: damaged, or not a Heliaster model. Copy it again, or make one with "
            f"`heliaster {subject} train`."
        ) from error


def _read(path: PathLike, subject: str) -> ModelFile:
    with zipfile.ZipFile(io.BytesIO(read_bytes(path, MAX_MODEL_BYTES))) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise InputError(
                f"{path}: unpacks to more than the limit of {MAX_MODEL_BYTES // 2**30} GiB. "
                "Check that it is a model."
            )
        if archive.getinfo("card.json").file_size > MAX_CARD_BYTES:
            raise InputError(
                f"{path}: its card is larger than the limit of {MAX_CARD_BYTES // 2**20} MiB. "
                "Check that it is a model."
            )
        model = ModelFile(json.loads(archive.read("card.json")))
        if model.card["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: model format {model.card['format_version']} is newer than this release reads "
                f"({FORMAT_VERSION}). Upgrade Heliaster."
            )
        if model.card["subject"] != subject:
            raise InputError(
                f"{path}: a {model.card['subject']} model. Give one from `heliaster {subject} train`."
            )
        for member in archive.namelist():
            folder, _, name = member.partition("/")
            if folder == "arrays":
                model.arrays[name.removesuffix(".npy")] = _array(archive.read(member))
            elif folder == "weights":
                model.weights[name] = archive.read(member)
    # A user's own method may store NaN on purpose, such as a mark for a missing value.
    if "defined_in" not in model.card:
        check_finite(model.arrays)
    return model


def check_finite(arrays: Mapping[str, np.ndarray]) -> None:
    """Raise ValueError if an array holds NaN or infinity. Inside `open_model`, that is reported as damage."""
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"the array {name} holds NaN or infinity")


def _array(content: bytes) -> np.ndarray:
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    # NumPy would reserve whatever the header claims before it reads.
    if math.prod(shape) * dtype.itemsize > len(content):
        raise ValueError("the array is shorter than its header says")
    return np.load(io.BytesIO(content), allow_pickle=False)
