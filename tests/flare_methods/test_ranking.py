import numpy as np
import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import InputError
from tests.browser import layout_faults


def test_the_keyword_that_drives_the_flares_leads(simulated):
    records, events = simulated
    records = records.assign(MEANGAM=np.random.default_rng(0).uniform(20, 60, len(records)), MEANSHR=30.0)
    ranking = flares.rank(records, events, keywords=["meanshr", "MEANGAM", "TOTPOT"], keep=1)
    assert ranking.selected == ("TOTPOT",)
    assert ranking.table.iloc[-1][["keyword", "weight", "gain", "cover"]].tolist() == ["MEANSHR", 0, 0, 0]


def test_nothing_after_until_counts(simulated):
    records, events = simulated
    altered = records.assign(TOTPOT=records["TOTPOT"].mask(records["T_REC"] > "2032-01-01", 1e23))
    first, second = (
        flares.rank(table, flare_list, until="2032-01-01").table
        for table, flare_list in ((records, events), (altered, events[events["start"] < "2032-03-01"]))
    )
    pd.testing.assert_frame_equal(first, second)


def test_a_keyword_that_most_records_lack_is_no_candidate(simulated):
    records, events = simulated
    records = records.assign(R_VALUE=(2 + records["LAT_FWT"].abs() / 10).where(records.index < 100))
    assert len(flares.rank(records, events, until="2031-06-01").table) == 6


def test_until_before_the_data_is_refused(simulated):
    with pytest.raises(InputError, match="no SHARP record or region summary before"):
        flares.rank(*simulated, until="2020-01-01")


def test_command_writes_table_and_page(heliaster, inputs, visit, tmp_path):
    result = heliaster(
        "flares", "rank", *inputs, "--keep", 2, "--out", tmp_path / "k.csv", "--report", tmp_path / "k.html"
    )
    table = pd.read_csv(tmp_path / "k.csv")
    assert f"--keywords {','.join(table['keyword'][:2])}" in result.err
    assert table["selected"].tolist() == [True] * 2 + [False] * 4
    page = visit(tmp_path / "k.html")
    assert page.inner_text(".lead").endswith(f"Selected: {', '.join(table['keyword'][:2])}.")
    assert layout_faults(page) == []
