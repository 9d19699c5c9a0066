"""Methods from outside the package."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from heliaster import flares
from heliaster.core.model_file import open_model, write_model
from heliaster.errors import InputError
from heliaster.flares.data.simulation import simulate
from heliaster.flares.methods.estimators import dump_estimator, restore_estimator

RECORDS, EVENTS = simulate(12, seed=3)
MODULE = """
from dataclasses import dataclass

import numpy as np
from sklearn.naive_bayes import GaussianNB

from heliaster import flares


@flares.register("my-bayes")
@dataclass
class Bayes(flares.Classifier):
    smoothing: float = 1e-9

    def make_estimator(self):
        return GaussianNB(var_smoothing=self.smoothing)


@flares.register("my-climatology")
class Climatology(flares.Method):
    def fit(self, samples, labels):
        self.rates_ = self.thresholds_ = labels.mean(axis=0)
        return self

    def predict_proba(self, samples):
        return np.tile(self.rates_, (len(samples), 1))
"""


def test_own_methods_are_trained_saved_and_opened_in_another_process(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    RECORDS.to_parquet(tmp_path / "sharp.parquet")
    EVENTS.to_parquet(tmp_path / "flares.parquet")
    training = """
for name, settings in (("my-bayes", {"smoothing": 0.5, "steps": 2}), ("my-climatology", {})):
    model = flares.train("sharp.parquet", "flares.parquet", method=name, **settings)
    model.save(name)
    flares.forecast("sharp.parquet", model=model, at="2031-01-16").to_csv(f"{name}.before.csv")
"""
    opening = """
for name in ("my-bayes", "my-climatology"):
    flares.forecast("sharp.parquet", model=name, at="2031-01-16").to_csv(f"{name}.after.csv")
"""
    for script in (training, opening):
        subprocess.run([sys.executable, "-c", f"from mine import flares{script}"], cwd=tmp_path, check=True)
    for name in ("my-bayes", "my-climatology"):
        before, after = (pd.read_csv(tmp_path / f"{name}.{when}.csv") for when in ("before", "after"))
        assert len(before) > 1
        pd.testing.assert_frame_equal(before, after)
    with pytest.raises(InputError, match="import mine"):
        flares.load_model(tmp_path / "my-bayes")


@pytest.mark.parametrize(
    "make",
    [
        lambda: ExtraTreesClassifier(3),
        lambda: HistGradientBoostingClassifier(max_iter=3),
        KNeighborsClassifier,
        lambda: make_pipeline(FunctionTransformer(np.tanh), SVC()),
    ],
)
def test_common_estimators_come_back_the_same(make):
    inputs = np.random.default_rng(0).normal(size=(80, 3))
    fitted = make().fit(inputs, inputs[:, 0] > 0)
    restored = restore_estimator(make(), *dump_estimator(fitted, make))
    np.testing.assert_array_equal(restored.predict(inputs), fitted.predict(inputs))


def test_a_file_cannot_bring_a_function_of_its_own(tmp_path):
    @flares.register("my-neighbours")
    class Neighbours(flares.Classifier):
        def make_estimator(self):
            return KNeighborsClassifier()

    flares.train(RECORDS, EVENTS, method="my-neighbours", steps=1).save(tmp_path / "m.model")
    with open_model(tmp_path / "m.model", "flares") as file:
        file.weights = dump_estimator(FunctionTransformer(print), lambda: FunctionTransformer(print))[1]
    write_model(tmp_path / "m.model", "flares", file)
    with pytest.raises(InputError, match="damaged") as refusal:
        flares.load_model(tmp_path / "m.model")
    assert "Untrusted" in type(refusal.value.__cause__).__name__
