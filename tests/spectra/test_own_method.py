import subprocess
import sys

import pandas as pd

METHOD = """
import numpy as np
from heliaster import spectra

@spectra.register("linear")
class Linear(spectra.Method):
    def fit(self, batch, targets, stars, weights):
        self.slopes_ = np.linalg.lstsq(batch.coefficients, targets)[0]
        return self

    def predict(self, batch):
        return batch.coefficients @ self.slopes_
"""
TRAIN = """
import sys, mine
from heliaster import spectra
model = spectra.train(sys.argv[1], sys.argv[1] + "/labels.csv", method="linear")
model.save("m")
spectra.measure(sys.argv[1], model).to_parquet("trained.parquet")
"""
OPEN = """
import sys
from heliaster import spectra
try:
    spectra.StellarModel.load("m")
except ValueError as error:
    print(error)
import mine
spectra.measure(sys.argv[1], "m").to_parquet("opened.parquet")
"""


def test_a_user_s_method_is_trained_saved_and_opened_in_another_process(survey, tmp_path):
    (tmp_path / "mine.py").write_text(METHOD)
    for script in (TRAIN, OPEN):
        run = subprocess.run(
            [sys.executable, "-c", script, survey], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stderr
    assert "import mine" in run.stdout
    opened = pd.read_parquet(tmp_path / "opened.parquet")
    pd.testing.assert_frame_equal(opened, pd.read_parquet(tmp_path / "trained.parquet"))
    assert opened["teff"].corr(pd.read_csv(survey / "labels.csv")["teff"]) > 0.95
