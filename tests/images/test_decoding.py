import gzip
import io
import re
import struct
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from heliaster.errors import InputError
from heliaster.flares.images import locations
from heliaster.flares.images.decoding import read_fits, read_grey

GREY = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)


def encoded(suffix):
    stream = io.BytesIO()
    if suffix == ".fits":
        fits.HDUList([fits.PrimaryHDU(), fits.CompImageHDU(GREY.astype(np.int32))]).writeto(stream)
    elif suffix == ".zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo("a.png"), encoded(".png"))
    else:
        Image.fromarray(GREY).save(stream, {".png": "PNG", ".jpg": "JPEG"}[suffix])
    return stream.getvalue()


def test_compressed_fits_is_scaled_and_turned_north_up(tmp_path):
    image = fits.CompImageHDU(np.array([[-(2**31), 50_000], [-300_000, 100_000]], np.int32))
    image.header.update(BLANK=-(2**31), BSCALE=0.01)
    image.writeto(tmp_path / "a.fits")
    assert read_grey(str(tmp_path / "a.fits")).tolist() == [[0, 254], [127, 190]]


@pytest.mark.parametrize("kind", [fits.PrimaryHDU, fits.CompImageHDU])
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4", "f8"])
def test_fits_values_are_astropys(tmp_path, kind, dtype):
    values = np.random.default_rng(0).uniform(0, 250, (20, 30)).astype(dtype)
    values[2, 3] = np.nan if dtype[0] == "f" else 0
    kind(values).writeto(path := tmp_path / "a[1].fits")
    np.testing.assert_allclose(read_fits(str(path))[0], fits.getdata(path), rtol=1e-6)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "I;16"])
def test_every_kind_of_png_gives_the_same_greys(tmp_path, mode):
    picture = (
        Image.fromarray(GREY.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(GREY).convert(mode)
    )
    picture.save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_grey(str(tmp_path / "a.png")), GREY)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [6_000, 12_000, 100_000])
def test_a_huge_png_is_refused_from_its_header(tmp_path, side):
    small = encoded(".png")
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    (tmp_path / "a.png").write_bytes(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])
    with pytest.raises(InputError, match=r"limit of .* pixels"):
        read_grey(str(tmp_path / "a.png"))


def test_a_huge_compressed_fits_is_refused_from_its_header(tmp_path):
    huge = encoded(".fits")
    for card in (b"ZNAXIS1 = ", b"ZTILE1  = "):
        huge = huge.replace(card + b"6".rjust(20), card + b"900000000".rjust(20))
    (tmp_path / "a.fits").write_bytes(huge)
    with pytest.raises(InputError, match=r"limit of .* pixels"):
        read_grey(str(tmp_path / "a.fits"))


@pytest.mark.parametrize(
    "cards", [{"NAXIS": 99_999_999}, {"NAXIS2": -1, "TFIELDS": 0}, {"ZNAXIS2": 0}, {"ZTILE1": 0}]
)
def test_headers_that_would_hang_or_crash_the_reader_are_refused(tmp_path, cards):
    content = encoded(".fits")
    for name, value in cards.items():
        content = re.sub(f"{name:8}= .{{20}}".encode(), f"{name:8}= {value:20}".encode(), content, count=1)
    (tmp_path / "a.fits").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_grey(str(tmp_path / "a.fits"))


def test_inflating_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(locations, "MAX_IMAGE_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.png", bytes(2**21))
    (tmp_path / "a.fits.gz").write_bytes(gzip.compress(bytes(2**21)))
    for name in ("a.zip/a.png", "a.fits.gz"):
        with pytest.raises(InputError, match="limit of 1 MiB"):
            read_grey(f"{tmp_path}/{name}")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", [".fits", ".png", ".jpg", ".zip"])
@given(damage=st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), max_size=4), kept=st.floats(0, 3))
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, suffix, damage, kept):
    content = bytearray(encoded(suffix))
    for place, value in damage:
        content[int(place * len(content))] = value
    path = tmp_path_factory.mktemp("damaged") / f"a{suffix}"
    path.write_bytes(content[: int(kept * len(content))])
    with suppress(InputError):
        for location in locations.find_images(path):
            assert read_grey(location, 8).shape == (8, 8)
