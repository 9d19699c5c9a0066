"""An option that would have no effect is an error."""

import pytest

RECORDS = "--sharp nrt.csv --events flares.csv"


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("forecast --offline --series nrt", "--series"),
        ("forecast --offline --column time=date", "--column"),
        ("forecast --offline --timezone UTC+8", "--timezone"),
        ("forecast --offline --reprocessed", "--reprocessed"),
        ("forecast --offline --every 6h", "--every"),
        ("forecast --offline --timeout 3", "--timeout"),
        (f"forecast {RECORDS} --timeout 3", "--timeout"),
        (f"forecast {RECORDS} --images pictures", "--images"),
        ("forecast --summaries srs.csv --series nrt", "--series"),
        ("forecast --sharp nrt.csv --reprocessed", "--reprocessed"),
        (f"train {RECORDS} --images pictures --out m.model", "--images"),
        ("train --summaries srs.csv --events flares.csv --label y --out m.model", "--label"),
        ("train --sharp nrt.csv --label y --scale listed --out m.model", "--scale"),
        ("train --sharp nrt.csv --label y --reprocessed --out m.model", "--reprocessed"),
        ("compare --sharp nrt.csv --label y --reprocessed", "--reprocessed"),
        ("compare --sharp nrt.csv --label y --images pictures", "--images"),
        ("compare --sharp nrt.csv --label y --no-recalibrate", "--predictions"),
        ("rank --sharp nrt.csv --label y --scale listed", "--scale"),
    ],
)
def test_it_is_refused_by_name(heliaster, tmp_path, monkeypatch, line, option):
    monkeypatch.chdir(tmp_path)
    result = heliaster("flares", *line.split())
    assert result.code != 0
    assert option in result.err


def test_a_step_needs_a_range(heliaster, simulated, tmp_path):
    simulated[0].head(50).to_parquet(tmp_path / "nrt.parquet")
    result = heliaster("flares", "forecast", "--sharp", tmp_path / "nrt.parquet", "--every", "6h")
    assert "--every has no effect" in result.err
