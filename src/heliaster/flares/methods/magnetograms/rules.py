"""The multimodal paper's rules for fusing yes/no predictions, as published and in a causal form.

Arguments have one entry per frame. The frames of a region are in time order; regions may interleave.
"""

import numpy as np
import pandas as pd

KEYWORD_POSITIVES_TO_EXCEED = 5
FEWEST_POSITIVES = 5
HOLD = pd.Timedelta(hours=6)


def fuse(image: np.ndarray, keyword: np.ndarray, regions: np.ndarray, *, causal: bool) -> np.ndarray:
    """Let image positives stand only in regions where the keyword network has more than five positives.

    As published, they are counted over the region's whole life; in the causal form, up to each frame.
    """
    return image & (_count(keyword, regions, causal) > KEYWORD_POSITIVES_TO_EXCEED)


def post_process(positive: np.ndarray, regions: np.ndarray, times: np.ndarray, *, causal: bool) -> np.ndarray:
    """Drop regions with fewer than five positives, then fill the gaps between positives.

    The causal form waits for a region's fifth positive. It cannot know that a gap will close, so it holds
    each positive for `HOLD` instead.
    """
    time = pd.Series(times)
    positives = time.where(positive & (_count(positive, regions, causal) >= FEWEST_POSITIVES)).groupby(
        regions
    )
    if causal:
        return (time - positives.ffill() <= HOLD).to_numpy()
    return (positives.ffill().notna() & positives.bfill().notna()).to_numpy()


def _count(positive: np.ndarray, regions: np.ndarray, causal: bool) -> np.ndarray:
    return pd.Series(positive).groupby(regions).transform("cumsum" if causal else "sum").to_numpy()
