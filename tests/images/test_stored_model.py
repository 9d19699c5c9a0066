from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from heliaster import flares

pytest.importorskip("timm")

# Trained on simulated regions. Most of its ResNet34's weights were then zeroed, so that the file packs small.
FORMAT_1 = Path(__file__).parent / "fixtures" / "fusion_format_1.model"


def test_a_fusion_of_format_1_gives_its_pinned_forecast(tmp_path):
    Image.radial_gradient("L").save(tmp_path / "hmi.sharp_720s_nrt.1.20320101_000000_TAI.magnetogram.png")
    records = pd.DataFrame({"HARPNUM": [1, 2], "T_REC": "2032.01.01_00:00:00_TAI", "series": "nrt"}).assign(
        TOTUSJH=2000, TOTPOT=4e23, TOTUSJZ=4e13, ABSNJZH=200, SAVNCPP=1e13, USFLUX=2e22
    )
    table = flares.forecast(records, images=tmp_path, model=FORMAT_1).sort_values("harpnum")
    assert table["probability"].tolist() == pytest.approx([0.278688, 0.312209], abs=1e-4)
