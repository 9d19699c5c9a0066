"""What C4.5 and the random forest share."""

import numpy as np

from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.windowed.base import Classifier
from heliaster.flares.methods.windowed.trees import Trees
from heliaster.flares.methods.windowed.windows import Windows

# A unanimous vote is not certainty, and its log odds would lever the calibration.
_DOUBT = 0.002


class TreeClassifier(Classifier):
    """A classifier whose `learn` sets `trees_`."""

    trees_: Trees

    def raw_scores(self, windows: Windows) -> np.ndarray:
        return logit(_DOUBT + (1 - 2 * _DOUBT) * self.trees_.predict(windows.flat()))

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        return super().dump()[0] | self.trees_.dump(), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.trees_ = Trees.restore(arrays, self.steps * len(self.keywords))
        super().restore(arrays, weights)
