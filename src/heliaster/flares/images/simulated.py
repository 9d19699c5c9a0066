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
    """Return the field of two opposite spots, one with a satellite at its edge, in gauss.

    With `inversion_line`, the satellite opposes the spot that it touches. Otherwise it has the same sign.
    Positions, sizes and strengths do not depend on that.
    """
    y, x = np.mgrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    place = x + 1j * y

    def spot(centre: complex, radius: float) -> np.ndarray:
        return generator.uniform(700, 1500) * np.exp(-((np.abs(place - centre) / radius) ** 4))

    def direction(spread: float) -> complex:
        return np.exp(1j * generator.uniform(-spread, spread))

    middle = complex(*generator.uniform(-0.1, 0.1, 2))
    arm = generator.choice([-1, 1]) * generator.uniform(0.4, 0.5) * direction(0.5)
    host, partner, satellite = generator.uniform([0.15, 0.15, 0.1], [0.25, 0.25, 0.15])
    field = spot(middle + arm, host) - spot(middle - arm, partner)
    beside = middle + arm + (host + satellite) * arm / abs(arm) * direction(2.0)
    field += (-1 if inversion_line else 1) * spot(beside, satellite)
    return generator.choice([-1, 1]) * field + generator.normal(0, 30, shape)


def write_pictures_of(
    records: pd.DataFrame,
    inversion_lines: Iterable[bool],
    folder: Path,
    shape: tuple[int, int] = (32, 32),
    suffix: str = ".png",
    seed: int = 0,
) -> list[str]:
    """Draw a new region for each `HARPNUM` and `T_REC` of near-real-time records, and return the paths."""
    generator, paths = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    for harpnum, time, line in zip(records["HARPNUM"], records["T_REC"], inversion_lines, strict=True):
        paths.append(str(folder / _file_name(harpnum, time, f"magnetogram{suffix}")))
        Image.fromarray(to_grey(bipolar_region(generator, line, shape))).save(paths[-1])
    return paths


def write_vector_record(
    folder: Path, harpnum: int, time: pd.Timestamp, shape: tuple[int, int] = (96, 192), seed: int = 0
) -> None:
    """Write the FITS segments of one record at `time` (TAI): a bipolar region whose field is twisted."""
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
