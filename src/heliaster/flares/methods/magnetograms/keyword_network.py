"""The method `keyword-network`: the small network on SHARP keywords from Ma et al.'s multimodal paper."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from heliaster.core.methods import setting
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.features import Features, LatestValues

if TYPE_CHECKING:
    from heliaster.flares.methods.magnetograms.perceptron import Perceptron

EPOCHS = (100, 1, 10_000)
"""The default number of epochs, which is the paper's, and the smallest and largest number allowed."""


@dataclass
class KeywordNetwork(Classifier):
    """A network with one hidden layer that forecasts flares from the keywords of the latest SHARP record.

    Before training, SMOTE adds synthetic flaring samples until they are as many as the quiet samples.
    """

    steps: int = field(default=1, init=False)
    step_minutes: int = field(default=96, init=False)
    epochs: int = setting(*EPOCHS)
    batch_size: int = setting(10, 1, 16_384)
    learning_rate: float = setting(0.01, 1e-6, 1)

    one_estimator: ClassVar = True

    def make_features(self) -> Features:
        return LatestValues(self.keywords, without=self.without)

    def make_estimator(self) -> "Perceptron":
        from heliaster.flares.methods.magnetograms.perceptron import Perceptron

        return Perceptron(self.input_width(1), self.epochs, self.batch_size, self.learning_rate, self.seed)
