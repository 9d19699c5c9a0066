"""Decode FITS, JPEG and PNG files into arrays of pixels."""

import io
import math
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from heliaster.errors import InputError
from heliaster.flares.images.locations import FITS_SUFFIXES, read_image_bytes

MAX_PIXELS = 2**25
ZERO_FIELD_GREY = 127
SATURATION_GAUSS = 1000

# Header cards that give an impossible number of axes, pixels or columns. The patterns are kept separate because
# a pattern that starts with fixed text is searched for many times faster.
_IMPOSSIBLE_COUNTS = (
    re.compile(rb"NAXIS(?: += *\+?0*[1-9][0-9]{3}|[0-9] *= *-)"),
    re.compile(rb"ZNAXIS[0-9] *= *(?:-|0 )"),
    re.compile(rb"TFIELDS += *\+?0*[1-9][0-9]{3}"),
)


def read_fits(location: str) -> tuple[np.ndarray, dict[str, Any]]:
    """Read the first two-dimensional image of a FITS file, and that image's header.

    The image has shape (rows, columns), physical units, and NaN for blank pixels. The reader is CFITSIO, which
    undoes JSOC's Rice compression three times as fast as astropy.
    """
    import fitsio

    data = read_image_bytes(location)
    # CFITSIO opens only paths, and takes brackets or "://" in a path as instructions. So it gets a plainly named copy.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "image.fits")
        copy.write_bytes(data)
        try:
            # CFITSIO would decompress other formats with no limit on size, and it crashes on impossible counts.
            if not data.startswith(b"SIMPLE") or any(count.search(data) for count in _IMPOSSIBLE_COUNTS):
                raise OSError("not FITS")
            with fitsio.FITS(copy) as hdus:
                image = next(
                    hdu for hdu in hdus if isinstance(hdu, fitsio.hdu.ImageHDU) and len(hdu.get_dims()) == 2
                )
                _check_dimensions(location, image.get_dims())
                header = {card["name"]: card["value"] for card in image.read_header_list()}
                image.ignore_scaling = True
                return _physical_values(image.read(), header), header
        except InputError:
            raise
        except (OSError, ValueError, TypeError, LookupError, RuntimeError, StopIteration) as error:
            raise InputError(
                f"{location}: the file is damaged, is cut off or holds no FITS image. Download it again."
            ) from error


def _physical_values(stored: np.ndarray, header: dict[str, Any]) -> np.ndarray:
    """Return BSCALE x stored value + BZERO for each pixel, and NaN where the header marks the pixel as blank."""
    values = stored * np.float64(header.get("BSCALE", 1))
    values += header.get("BZERO", 0)
    blank = header.get("BLANK", header.get("ZBLANK"))
    if stored.dtype.kind in "iu" and blank is not None:
        values[stored == blank] = np.nan
    return values


def read_grey(location: str, size: int | None = None) -> np.ndarray:
    """Read an image as uint8 grey levels, of shape (rows, columns) with the top row first.

    A FITS magnetogram is scaled by `to_grey`. If `size` is given, the image is stretched to (size, size) pixels.
    """
    if location.lower().endswith(FITS_SUFFIXES):
        gauss, _ = read_fits(location)
        if not np.isfinite(gauss).any():
            raise InputError(f"{location}: every pixel of the image is blank. Leave this file out.")
        picture = Image.fromarray(to_grey(gauss[::-1]))
    else:
        picture = _read_picture(location)
    return np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR) if size else picture)


def to_grey(gauss: np.ndarray) -> np.ndarray:
    """Map field strengths of -1000 to 1000 G linearly to grey levels of 0 to 254. NaN counts as zero field."""
    fraction = np.nan_to_num(gauss / SATURATION_GAUSS).clip(-1, 1)
    return np.rint(ZERO_FIELD_GREY * (1 + fraction)).astype(np.uint8)


def _read_picture(location: str) -> Image.Image:
    """Read a JPEG or PNG file as an 8-bit grey picture."""
    stream = io.BytesIO(read_image_bytes(location))
    try:
        picture = Image.open(stream, formats=["JPEG", "PNG"])
        _check_dimensions(location, picture.size)
        if picture.mode == "I;16":  # `convert` would clip 16-bit levels at 255, and not rescale them.
            return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        return picture.convert("L")
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(location) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{location}: the file is damaged, is cut off or is not a JPEG or PNG image. Download it again."
        ) from error


def _check_dimensions(location: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_PIXELS:
        raise _too_large(location)


def _too_large(location: str) -> InputError:
    return InputError(
        f"{location}: the image exceeds the limit of {MAX_PIXELS:,} pixels. Crop it to the active region."
    )
