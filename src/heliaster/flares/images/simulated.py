"""Simulated bipolar regions, for tests, examples and timing. They support no claim of skill."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from heliaster.core.files import replacing
from heliaster.flares.images.decoding import to_grey
from heliaster.flares.images.potential import physical_potential


def bipolar_region(
    generator: np.random.Generator, inversion_line: bool, shape: tuple[int, int]
) -> np.ndarray:
    """Simulate the vertical field, in gauss, of two spots of opposite polarity and a small satellite spot.

    The satellite touches one of the spots. If `inversion_line` is true, the satellite has the opposite polarity to
    that spot, and otherwise the same. Positions, sizes and strengths do not depend on `inversion_line`.
    The result has the given `shape`, (rows, columns).
    """
    y, x = np.mgrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    # Positions are complex numbers, so that a rotation is a multiplication.
    position = x + 1j * y

    def spot(centre: complex, radius: float) -> np.ndarray:
        return generator.uniform(700, 1500) * np.exp(-((np.abs(position - centre) / radius) ** 4))

    def direction(spread: float) -> complex:
        return np.exp(1j * generator.uniform(-spread, spread))

    middle = complex(*generator.uniform(-0.1, 0.1, 2))
    half_separation = generator.choice([-1, 1]) * generator.uniform(0.4, 0.5) * direction(0.5)
    host_radius, partner_radius, satellite_radius = generator.uniform([0.15, 0.15, 0.1], [0.25, 0.25, 0.15])
    field = spot(middle + half_separation, host_radius) - spot(middle - half_separation, partner_radius)
    satellite_centre = (
        middle
        + half_separation
        + (host_radius + satellite_radius) * half_separation / abs(half_separation) * direction(2.0)
    )
    field += (-1 if inversion_line else 1) * spot(satellite_centre, satellite_radius)
    return generator.choice([-1, 1]) * field + generator.normal(0, 30, shape)


def write_pictures_of(
    records: pd.DataFrame,
    inversion_lines: Iterable[bool],
    folder: Path,
    shape: tuple[int, int] = (32, 32),
    suffix: str = ".png",
    seed: int = 0,
) -> list[str]:
    """Write a picture of a newly simulated region for each record, and return the paths of the pictures.

    Each file is named as JSOC would name the near-real-time magnetogram of the record's `HARPNUM` and `T_REC`.
    `inversion_lines` has one value for each record: see `bipolar_region`.
    """
    generator = np.random.default_rng(seed)
    paths = []
    folder.mkdir(parents=True, exist_ok=True)
    for harpnum, time, line in zip(records["HARPNUM"], records["T_REC"], inversion_lines, strict=True):
        paths.append(str(folder / _file_name(harpnum, time, f"magnetogram{suffix}")))
        Image.fromarray(to_grey(bipolar_region(generator, line, shape))).save(paths[-1])
    return paths


def write_vector_record(
    folder: Path, harpnum: int, time: pd.Timestamp, shape: tuple[int, int] = (96, 192), seed: int = 0
) -> None:
    """Simulate a bipolar region with a twisted field, and write its SHARP segments at `time` (TAI) as FITS files."""
    from astropy.io import fits

    vertical = bipolar_region(np.random.default_rng(seed), True, shape)
    along_x, along_y = physical_potential(vertical)
    twisted = (along_x + 1j * along_y) * np.exp(0.5j)
    strong = np.abs(vertical) > 150
    fields = {"Br": vertical, "Bp": twisted.real, "Bt": -twisted.imag, "magnetogram": vertical}
    segments = {name: field.astype(np.float32) for name, field in fields.items()} | {
        "bitmap": np.where(strong, 34, 33).astype(np.int16),
        "conf_disambig": np.where(strong, 90, 60).astype(np.int16),
    }
    cards = {
        "HARPNUM": harpnum,
        "T_REC": f"{time:%Y.%m.%d_%H:%M:%S}_TAI",
        "CTYPE1": "CRLN-CEA",
        "CDELT1": 0.03,
        "RSUN_REF": 6.96e8,
        "RSUN_OBS": 959.6,
        "DSUN_OBS": 1.496e11,
        "SIMULATE": True,
    }
    for name, pixels in segments.items():
        with replacing(folder / _file_name(harpnum, time, f"{name}.fits")) as draft:
            fits.CompImageHDU(pixels, fits.Header(cards), dither_seed=1).writeto(draft)


def _file_name(harpnum: int, time: pd.Timestamp, ending: str) -> str:
    return f"hmi.sharp_cea_720s_nrt.{harpnum}.{time:%Y%m%d_%H%M%S}_TAI.{ending}"
