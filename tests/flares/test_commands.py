import pandas as pd
import pytest

from heliaster.flares.data.examples import write_examples
from heliaster.flares.forecasting.model import SHIPPED_MODEL


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_examples(folder)
    return folder / "flares/simulated_sharp.csv", folder / "flares/simulated_flares.csv"


def test_train_forecast_and_verify(heliaster, example, tmp_path):
    inputs = ["--sharp", example[0], "--events", example[1]]
    model, table, page = tmp_path / "m.model", tmp_path / "f.csv", tmp_path / "page.html"
    assert "simulated" in heliaster("flares", "train", *inputs, "--until", "2031-02-10", "--out", model).out
    assert "simulated" in heliaster("flares", "forecast", *inputs, "--model", model, "--report", page).out
    assert "simulated" in page.read_text()
    assert "Regions by risk" in page.read_text()
    heliaster(
        "flares",
        "forecast",
        *inputs,
        "--model",
        model,
        "--from",
        "2031-02-11",
        "--every",
        "1d",
        "--out",
        table,
    )
    assert list(pd.read_csv(table))[:10] == [
        *("issue_time", "series", "harpnum", "noaa_ars", "flare_class", "horizon_h"),
        *("probability", "alert", "flags", "drivers"),
    ]
    verified = heliaster("flares", "verify", table, "--events", example[1], "--horizon", 24, "--report", page)
    assert "persistence" in verified.out
    assert "simulated" in verified.err
    assert "simulated data" in page.read_text()


@pytest.mark.parametrize(
    ("option", "damage", "cause"),
    [
        ("--sharp", lambda content: content.replace(b"TOTPOT", b"OTHER"), "no values of TOTPOT"),
        ("--sharp", lambda content: content.replace(b"HARPNUM", b"OTHER"), "no column HARPNUM"),
        ("--sharp", lambda content: b"", "empty"),
        ("--sharp", lambda content: content[: content.index(b"_TAI", 5000)], "cut off"),
        (
            "--sharp",
            lambda content: content.replace(b"2031.", b"2035."),
            "no SHARP record in the 24 hours before",
        ),
        ("--events", lambda content: content.replace(b",C", b",Q"), "not a GOES class"),
        ("--model", lambda content: content[:9000], "damaged"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_outputs_alone(
    heliaster, example, tmp_path, option, damage, cause
):
    inputs = {"--sharp": example[0], "--events": example[1], "--model": SHIPPED_MODEL}
    bad, out = tmp_path / "bad.csv", tmp_path / "out.csv"
    bad.write_bytes(damage(inputs[option].read_bytes()))
    out.write_text("earlier")
    arguments = [word for pair in (inputs | {option: bad}).items() for word in pair]
    result = heliaster("flares", "forecast", *arguments, "--at", "2031-03-01", "--out", out)
    (line,) = result.err.splitlines()
    assert result.code == 1
    assert str(bad) in line
    assert cause in line
    assert out.read_text() == "earlier"


def test_an_input_is_never_overwritten(heliaster, example):
    before = example[0].read_bytes()
    assert heliaster("flares", "forecast", "--sharp", example[0], "--out", example[0]).code == 1
    assert example[0].read_bytes() == before


@pytest.mark.parametrize(
    "setting", ["targets=1", "method=1", "name=1", "threshold_days=0", "seed=[]", "seed"]
)
def test_a_wrong_setting_gets_one_line(heliaster, example, tmp_path, setting):
    inputs = ["--sharp", example[0], "--events", example[1]]
    result = heliaster("flares", "train", *inputs, "--set", setting, "--out", tmp_path / "m.model")
    (line,) = result.err.splitlines()
    assert result.code == 1
    assert setting.partition("=")[0] in line


@pytest.mark.parametrize("place", ["a_file/flares.model", "a_folder"])
def test_an_unwritable_model_is_refused_before_any_reading(heliaster, tmp_path, place):
    (tmp_path / "a_file").write_text("kept")
    (tmp_path / "a_folder").mkdir()
    result = heliaster(
        "flares", "train", "--sharp", "absent", "--events", "absent", "--out", tmp_path / place
    )
    assert result.code == 1
    assert result.err.startswith(f"Error: {tmp_path / place}: ")
    assert (tmp_path / "a_file").read_text() == "kept"


def test_a_column_is_named_on_the_command_line(heliaster, example, tmp_path):
    renamed = tmp_path / "renamed.csv"
    renamed.write_text(example[0].read_text().replace("HARPNUM", "patch"))
    forecast = ["flares", "forecast", "--events", example[1], "--at", "2031-03-01 08:00 UTC+8", "--sharp"]
    assert "(patch), give --column HARPNUM=NAME" in heliaster(*forecast, renamed).err
    result = heliaster(*forecast, renamed, "--column", "harp=patch")
    assert "took the column 'patch' for HARPNUM" in result.err
    assert result.out == heliaster(*forecast, example[0]).out
    assert result.out.startswith("2031-03-01T00:00Z")
    for wrong in ("harp=pach", "patch"):
        result = heliaster(*forecast, example[0], "--column", wrong, "--out", tmp_path / "f.csv")
        assert (result.code, len(result.err.splitlines())) == (1, 1)
        assert result.err.startswith("Error: --column")
    assert not (tmp_path / "f.csv").exists()


def test_the_outlook_does_not_replace_a_list_in_its_input_folder(heliaster, example, tmp_path):
    (tmp_path / "flares.csv").write_bytes(example[1].read_bytes())
    result = heliaster("outlook", "--offline", "--sharp", example[0], "--events", tmp_path, "--out", tmp_path)
    assert (result.code, str(tmp_path / "flares.csv") in result.err) == (1, True)
    assert (tmp_path / "flares.csv").read_bytes() == example[1].read_bytes()
