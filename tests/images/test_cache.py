from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from heliaster.errors import OutputError
from heliaster.flares.images import cache
from heliaster.flares.images.cache import cached_pixels
from tests.images.conftest import warned


@pytest.fixture(autouse=True)
def image_cache(tmp_path, monkeypatch):
    """Each test starts with an empty cache."""
    monkeypatch.setenv("HELIASTER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "magnetograms"


@pytest.fixture
def images(tmp_path):
    """Image n is filled with the grey level n."""
    for level in range(5):
        Image.new("L", (20, 10), level).save(tmp_path / f"{level}.png")
    return [str(tmp_path / f"{level}.png") for level in range(5)]


def levels(locations):
    return cached_pixels(locations, 8)[:][:, 0, 0].tolist()


def test_each_image_is_decoded_once(images, monkeypatch):
    decoded, read_grey = [], cache.read_grey
    monkeypatch.setattr(cache, "read_grey", lambda name, size: decoded.append(name) or read_grey(name, size))
    assert levels(images[2:]) == [2, 3, 4]
    assert levels(images[::-1] + images[:1]) == [4, 3, 2, 1, 0, 0]
    assert sorted(decoded) == images


def test_a_changed_image_is_decoded_again(images):
    levels(images)
    Image.new("L", (30, 30), 99).save(images[1])
    assert levels(images) == [0, 99, 2, 3, 4]


def test_damaged_and_absent_images_are_reported_and_skipped(images, recwarn):
    Path(images[1]).write_bytes(b"<html>Not found</html>")
    Path(images[3]).unlink()
    assert cached_pixels(images, 8).readable.tolist() == [True, False, True, False, True]
    assert levels(images) == [0, 2, 4]
    assert "1.png: the file is damaged" in warned(recwarn)
    assert "3.png: No such file" in warned(recwarn)


@pytest.mark.parametrize(("part", "length"), [("8.keys", 40), ("8.pixels", 100), ("8.pixels", 0)])
def test_a_cache_that_was_cut_off_mends_itself(images, image_cache, part, length):
    levels(images[:4])
    with (image_cache / part).open("r+b") as file:
        file.truncate(length)
    assert levels(images[::-1]) == [4, 3, 2, 1, 0]
    assert levels(images) == [0, 1, 2, 3, 4]


def test_changing_a_batch_leaves_the_cache_alone(images):
    cached_pixels(images, 8)[np.arange(5)][:] = 200
    assert levels(images) == [0, 1, 2, 3, 4]


def test_an_unusable_cache_folder_is_named(images, monkeypatch):
    monkeypatch.setenv("HELIASTER_CACHE", images[0])
    with pytest.raises(OutputError, match="HELIASTER_CACHE"):
        levels(images)
