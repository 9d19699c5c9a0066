"""Turn FITS, JPEG and PNG files into arrays."""

import io
import math
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from heliaster.errors import InputError
from heliaster.flares.images.locations import FITS_SUFFIXES, content

MAX_PIXELS = 2**25
ZERO_FIELD_GREY = 127
SATURATION_GAUSS = 1000

# Apart, because a pattern that starts with fixed text is searched for many times faster.
_IMPOSSIBLE_COUNTS = (
    re.compile(rb"NAXIS(?: += *\+?0*[1-9][0-9]{3}|[0-9] *= *-)"),
    re.compile(rb"ZNAXIS[0-9] *= *(?:-|0 )"),
    re.compile(rb"TFIELDS += *\+?0*[1-9][0-9]{3}"),
)


def read_fits(location: str) -> tuple[np.ndarray, dict[str, Any]]:
    """Return the first image of a FITS file, shape (rows, columns) with NaN for blanks, and its header.

    CFITSIO undoes JSOC's Rice compression three times as fast as astropy.
    """
    import fitsio

    data = content(location)
    # CFITSIO takes only paths, and reads brackets or "://" in a user's as orders.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "image.fits")
        copy.write_bytes(data)
        try:
            # It would inflate other formats with no limit, and crashes on impossible counts.
            if not data.startswith(b"SIMPLE") or any(count.search(data) for count in _IMPOSSIBLE_COUNTS):
                raise OSError("not FITS")
            with fitsio.FITS(copy) as hdus:
                image = next(
                    hdu for hdu in hdus if isinstance(hdu, fitsio.hdu.ImageHDU) and len(hdu.get_dims()) == 2
                )
                _check_dimensions(location, image.get_dims())
                header = {card["name"]: card["value"] for card in image.read_header_list()}
                image.ignore_scaling = True
                return _physical(image.read(), header), header
        except InputError:
            raise
        except (OSError, ValueError, TypeError, LookupError, RuntimeError, StopIteration) as error:
            raise InputError(f"{location}: damaged, cut off or no FITS image. Fetch it again.") from error


def _physical(stored: np.ndarray, header: dict[str, Any]) -> np.ndarray:
    values = stored * np.float64(header.get("BSCALE", 1))
    values += header.get("BZERO", 0)
    if stored.dtype.kind in "iu" and (blank := header.get("BLANK", header.get("ZBLANK"))) is not None:
        values[stored == blank] = np.nan
    return values


def read_grey(location: str, size: int | None = None) -> np.ndarray:
    """Return a magnetogram as uint8 with its top row first, stretched to (size, size) if that is given."""
    if location.lower().endswith(FITS_SUFFIXES):
        gauss, _ = read_fits(location)
        if not np.isfinite(gauss).any():
            raise InputError(f"{location}: every pixel is blank. Leave it out.")
        picture = Image.fromarray(to_grey(gauss[::-1]))
    else:
        picture = _read_picture(location)
    return np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR) if size else picture)


def to_grey(gauss: np.ndarray) -> np.ndarray:
    """Map -1000..1000 G to 0..254. Pixels off the disc (NaN) have no field."""
    fraction = np.nan_to_num(gauss / SATURATION_GAUSS).clip(-1, 1)
    return np.rint(ZERO_FIELD_GREY * (1 + fraction)).astype(np.uint8)


def _read_picture(location: str) -> Image.Image:
    stream = io.BytesIO(content(location))
    try:
        picture = Image.open(stream, formats=["JPEG", "PNG"])
        _check_dimensions(location, picture.size)
        if picture.mode == "I;16":  # `convert` would clip it
            return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return picture.convert("L")
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(location) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{location}: damaged, cut off or no JPEG or PNG image. Fetch it again.") from error


def _check_dimensions(location: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_PIXELS:
        raise _too_large(location)


def _too_large(location: str) -> InputError:
    return InputError(f"{location}: more than the limit of {MAX_PIXELS:,} pixels. Crop it to the region.")
