"""The rules by which Ma et al. fuse the yes-or-no forecasts of their networks, as published and in a causal form.

A frame is one region at one time, and a positive is a frame with a forecast of yes. The published rules look at a
region's later frames, and the causal rules do not. Every array has one entry for each frame. Each region's frames
must be in time order, but the frames of different regions may be mixed.
"""

import numpy as np
import pandas as pd

KEYWORD_POSITIVES_TO_EXCEED = 5
FEWEST_POSITIVES = 5
HOLD = pd.Timedelta(hours=6)


def fuse(image: np.ndarray, keyword: np.ndarray, regions: np.ndarray, *, causal: bool) -> np.ndarray:
    """Keep the image networks' positives only in regions where the keyword network has more than five positives.

    The published rule counts the keyword network's positives over the region's whole life. The causal rule counts
    them up to the present frame.
    """
    return image & (_count(keyword, regions, causal) > KEYWORD_POSITIVES_TO_EXCEED)


def post_process(positive: np.ndarray, regions: np.ndarray, times: np.ndarray, *, causal: bool) -> np.ndarray:
    """Remove the positives of regions that have fewer than five, and make the frames between positives positive.

    The causal rule ignores a region's positives before its fifth. It cannot know whether another positive will come,
    so it extends each positive by six hours in place of filling gaps.
    """
    time = pd.Series(times)
    kept = positive & (_count(positive, regions, causal) >= FEWEST_POSITIVES)
    times_of_positives = time.where(kept).groupby(regions)
    previous_positive = times_of_positives.ffill()
    if causal:
        return (time - previous_positive <= HOLD).to_numpy()
    next_positive = times_of_positives.bfill()
    return (previous_positive.notna() & next_positive.notna()).to_numpy()


def _count(positive: np.ndarray, regions: np.ndarray, causal: bool) -> np.ndarray:
    """Count each frame's region's positives: up to that frame if `causal`, and otherwise in all its frames."""
    return pd.Series(positive).groupby(regions).transform("cumsum" if causal else "sum").to_numpy()
