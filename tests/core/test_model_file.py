import contextlib
import io
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster.core import model_file
from heliaster.core.model_file import ModelFile, open_model, write_model
from heliaster.errors import HeliasterError, InputError
from heliaster.flares import load_model

MODEL = ModelFile({"method": "test"}, {"slope": np.arange(6.0).reshape(2, 3)}, {"trees": b"bytes"})


def read(path, subject="flares"):
    with open_model(path, subject) as model:
        return model.card["method"], model.arrays["slope"].tolist(), model.weights["trees"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.model"
    write_model(path, "flares", MODEL)
    return path


def test_a_model_reads_back(saved):
    assert read(saved) == ("test", [[0, 1, 2], [3, 4, 5]], b"bytes")


def test_other_subjects_and_newer_formats_are_refused(saved, monkeypatch):
    with pytest.raises(InputError, match="a flares model"):
        read(saved, "spectra")
    monkeypatch.setattr(model_file, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="Upgrade Heliaster"):
        read(saved)


def test_pickled_arrays_are_refused(saved, tmp_path):
    path = tmp_path / "m.model"
    path.write_bytes(saved.read_bytes())
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], dtype=object))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("arrays/extra.npy", buffer.getvalue())
    with pytest.raises(InputError, match="damaged"):
        read(path)


@given(st.floats(0, 0.999), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(saved, place, change, cut):
    content = bytearray(saved.read_bytes())
    index = int(place * len(content))
    content[index] ^= change
    damaged = saved.with_name("damaged.model")
    damaged.write_bytes(content[:index] if cut else content)
    with contextlib.suppress(InputError):
        assert read(damaged) == read(saved)


def test_xgboost_that_cannot_load_is_not_called_a_damaged_model(tmp_path, monkeypatch):
    (tmp_path / "xgboost.py").write_text("raise ValueError('Library not loaded: @rpath/libomp.dylib')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    with pytest.raises(HeliasterError, match="brew install libomp"):
        load_model(Path(__file__).parents[1] / "flares/fixtures/format_1.model")


def rewritten(source, target, member, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return target


@pytest.mark.parametrize("subject", ["flares", "cycle", "spectra"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_arrays_that_are_not_numbers_are_damage(tmp_path, subject, value):
    write_model(tmp_path / "m.model", subject, ModelFile({}, {"slope": np.array([1, value])}))
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "m.model", subject)


def test_a_network_with_nan_weights_is_damaged(tmp_path):
    pytest.importorskip("torch")
    source = Path(__file__).parents[1] / "flare_methods/fixtures/lstm.model"
    nan = np.float32("nan").tobytes()
    path = rewritten(source, tmp_path / "m.model", "weights/lstm.safetensors", lambda old: old[:-4] + nan)
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


def test_a_huge_card_is_not_parsed(saved, tmp_path):
    padding = b" " * model_file.MAX_CARD_BYTES
    with pytest.raises(InputError, match="json, is larger than the limit of 16 MiB"):
        read(rewritten(saved, tmp_path / "m.model", "card.json", lambda card: card + padding))
