import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster.flares.methods.magnetograms.rules import fuse, post_process


def flags(text):
    return np.array([letter == "1" for letter in text.replace(" ", "")])


def regions_of(text):
    """Spaces separate regions."""
    return np.repeat(np.arange(len(text.split())), [len(word) for word in text.split()])


def times_of(count):
    return np.datetime64("2024-01-01T00:00:00") + np.arange(count) * np.timedelta64(96, "m")


@pytest.mark.parametrize(("causal", "expected"), [(False, "10100011 00000000"), (True, "00000011 00000000")])
def test_image_positives_need_more_than_five_keyword_positives(causal, expected):
    image, keyword = "10100011 11111111", "01111110 11111000"
    assert (
        fuse(flags(image), flags(keyword), regions_of(image), causal=causal).tolist()
        == flags(expected).tolist()
    )


@pytest.mark.parametrize(
    ("causal", "before", "after"),
    [
        (False, "0110101100 0111100", "0111111100 0000000"),
        (False, "11111000 00011111", "11111000 00011111"),
        (False, "1111000000001", "1111111111111"),
        # Nothing until the fifth positive; then each holds for three frames of 96 minutes.
        (True, "0110101100 0111100", "0000000111 0000000"),
        (True, "111110000010", "000011110011"),
        (True, "11111 00000", "00001 00000"),
    ],
)
def test_small_regions_are_dropped_and_gaps_filled(causal, before, after):
    positive = flags(before)
    result = post_process(positive, regions_of(before), times_of(len(positive)), causal=causal)
    assert result.tolist() == flags(after).tolist()


def both_rules(frames, causal):
    image, keyword, regions = (np.array(column) for column in zip(*frames, strict=True))
    return post_process(
        fuse(image, keyword, regions, causal=causal), regions, times_of(len(image)), causal=causal
    )


mostly_true = st.sampled_from([True, True, True, False])


@given(st.lists(st.tuples(mostly_true, mostly_true, st.integers(0, 1)), min_size=50), st.integers(1, 50))
def test_the_causal_rules_ignore_later_frames(frames, cut):
    assert both_rules(frames, True)[:cut].tolist() == both_rules(frames[:cut], True).tolist()


def test_the_published_rules_read_later_frames():
    frames = [(True, True, 0)] * 8
    assert both_rules(frames, False)[0]
    assert not both_rules(frames[:3], False)[0]
