"""Read and write model files.

A model file is a zip archive with a JSON description (the card), NumPy arrays, and XGBoost or safetensors weights.
Nothing in it is unpickled or executed, so a model from a stranger is safe to open.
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
    """The content of a model file, in memory.

    Attributes
    ----------
    card
        The description of the model, as JSON types: its method and settings, its inputs and their units, the period
        and checksums of its training data, and its scores.
    arrays
        The numeric arrays that the method learned, by name.
    weights
        XGBoost models or safetensors weights, as bytes by name.
    """

    card: dict[str, Any]
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    weights: dict[str, bytes] = field(default_factory=dict)


def write_model(path: PathLike, subject: str, model: ModelFile) -> None:
    """Write a model file for a `subject`, such as "flares". The same model always gives the same bytes."""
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
            compression = zipfile.ZIP_STORED if name.endswith("safetensors") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, compression)


@contextmanager
def open_model(path: PathLike, subject: str) -> Iterator[ModelFile]:
    """Read a model file of a `subject`, such as "flares", and yield its content.

    Rebuild the model inside the `with` block. An error there, such as a missing array, is then reported to the user
    as a damaged model file.
    """
    try:
        yield _read(path, subject)
    except HeliasterError:
        raise
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
        *(LookupError, ValueError, TypeError, AttributeError),
    ) as error:
        raise InputError(
            f"{path}: the file is damaged, or not a Heliaster model. Copy it again, or train a model with "
            f"`heliaster {subject} train`."
        ) from error


def _read(path: PathLike, subject: str) -> ModelFile:
    with zipfile.ZipFile(io.BytesIO(read_bytes(path, MAX_MODEL_BYTES))) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise InputError(
                f"{path}: the file unpacks to more than the limit of {MAX_MODEL_BYTES // 2**30} GiB. "
                "Check that the file is a Heliaster model."
            )
        if archive.getinfo("card.json").file_size > MAX_CARD_BYTES:
            raise InputError(
                f"{path}: the model's description, card.json, is larger than the limit of "
                f"{MAX_CARD_BYTES // 2**20} MiB. Check that the file is a Heliaster model."
            )
        model = ModelFile(json.loads(archive.read("card.json")))
        if model.card["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: the model's file format, version {model.card['format_version']}, is newer than this release "
                f"reads (up to version {FORMAT_VERSION}). Upgrade Heliaster."
            )
        if model.card["subject"] != subject:
            raise InputError(
                f"{path}: this is a {model.card['subject']} model, but a {subject} model is needed. Give a model that "
                f"`heliaster {subject} train` wrote."
            )
        for member in archive.namelist():
            folder, _, name = member.partition("/")
            if folder == "arrays":
                model.arrays[name.removesuffix(".npy")] = _load_array(archive.read(member))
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


def _load_array(content: bytes) -> np.ndarray:
    """Load the bytes of a .npy file, after checking that they hold as many values as the header claims."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    # NumPy would reserve as much memory as the header claims, before it reads any value.
    if math.prod(shape) * dtype.itemsize > len(content):
        raise ValueError("the array is shorter than its header says")
    return np.load(io.BytesIO(content), allow_pickle=False)
