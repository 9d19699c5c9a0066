"""`verify` with several forecasters and leads, and with the formats that forecasters really send."""

import json

import numpy as np
import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import DataWarning, InputError, LeakageWarning
from heliaster.flares.data.forecasts import read_forecasts
from heliaster.flares.verification.curves import reliability

DAYS = pd.date_range("2023-01-01", periods=360)
FLARED = np.random.default_rng(0).random(360) < 0.3
STARTS = pd.date_range("2022-12-25T03:00", "2024-01-05", freq="6h")
EVENTS = pd.DataFrame(
    {"start": STARTS, "goes_class": np.where(STARTS.floor("D").isin(DAYS[FLARED]), "M2.0", "C1.0")}
)
SHARP = pd.DataFrame({"window_start": DAYS, "probability": 0.1 + 0.6 * FLARED})
VAGUE = SHARP.assign(probability=0.25 + 0.1 * FLARED)
MESSAGE = """<?xml version="1.0"?><message><forecast><method>A</method><issuetime>2023-05-01T22-00-00Z</issuetime>
<predictionwindow><begin>2023-05-02T00:00:00</begin><end>2023-05-03T00:00:00</end></predictionwindow>
<group><forecasttype>Full Disk</forecasttype>{}
<group><forecasttype>Region</forecasttype><sourceregion><id scheme="NOAA_AR_numbering_scheme">3288</id></sourceregion>
<entry><fluxbin name="M+"/><probability><value>0.2</value></probability></entry></group></group></forecast></message>"""
ENTRY = '<entry><fluxbin name="{}"/><probability><value>{}</value></probability></entry>'


def verify(forecasts, **options):
    return flares.verify(forecasts, EVENTS, flare_class="M", horizon_h=24, **options)


def brier_skill(table):
    flared = FLARED[table.index]
    return 1 - np.mean((table["probability"] - flared) ** 2) / flared.var()


def test_forecasters_are_scored_apart_and_paired_on_the_cases_that_they_share():
    scores = verify(pd.concat([SHARP.assign(model="sharp"), VAGUE[60:].assign(model="vague")])).scores
    assert scores["forecaster"].tolist() == ["sharp", "vague", "climatology", "persistence"]
    assert scores["bss"][:2].tolist() == pytest.approx([brier_skill(SHARP), brier_skill(VAGUE[60:])])
    vague = scores.iloc[1]
    assert (vague["reference"], vague["paired_cases"]) == ("sharp", 300)
    assert vague["bss_difference"] == pytest.approx(brier_skill(VAGUE[60:]) - brier_skill(SHARP[60:]))
    assert vague["bss_difference_low"] < vague["bss_difference"] < vague["bss_difference_high"] < 0


def test_forecasters_may_be_files_or_columns(tmp_path):
    for name, table in {"sharp": SHARP, "vague": VAGUE}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    files = verify([tmp_path / "vague.csv", tmp_path / "sharp.csv"]).scores
    wide = pd.DataFrame({"date": DAYS, "sharp": SHARP["probability"], "vague": VAGUE["probability"]})
    pd.testing.assert_frame_equal(verify(wide, forecasters=["vague", "sharp"]).scores, files)
    assert files["reference"].unique().tolist() == ["vague"]


def test_leads_are_scored_apart():
    hours_ahead = pd.to_timedelta(np.resize([2, 3], 360), "h")
    today = SHARP.assign(issue_time=DAYS - hours_ahead)
    tomorrow = VAGUE.assign(issue_time=DAYS - hours_ahead - pd.Timedelta("1D"))
    scores = verify(pd.concat([tomorrow, today])).scores
    assert scores["lead"][:2].tolist() == ["0 h", "24 h"]
    assert scores["bss_difference"][1] == pytest.approx(brier_skill(VAGUE) - brier_skill(SHARP))


def test_leads_beside_an_issue_time_must_say_when_the_window_opens():
    table = pd.DataFrame({"issue_time": "2023-05-01", "lead_h": [0, 24], "probability": 0.5})
    assert verify(table).cases["issue_time"].dt.day.tolist() == [1, 2]
    with pytest.raises(InputError, match="window_start"):
        verify(table.drop(columns="lead_h").assign(lead=[1, 2]))


def test_the_scoreboards_bins_become_classes_or_stronger(tmp_path):
    path = tmp_path / "message.xml"
    path.write_text(MESSAGE.format(ENTRY.format("M", 0.3) + ENTRY.format("X", 0.05) + ENTRY.format("C", -1)))
    with pytest.warns(DataWarning, match="excludes stronger flares"):
        rows = read_forecasts(tmp_path)
    assert rows.set_index(["noaa_ars", "flare_class"])["probability"].to_dict() == pytest.approx(
        {("", "X"): 0.05, ("", "M"): 0.35, ("13288", "M"): 0.2}
    )
    assert rows[["issue_time", "horizon_h"]].iloc[0].tolist() == [pd.Timestamp("2023-05-02"), 24]
    path.write_text(MESSAGE[:200])
    with pytest.raises(InputError, match="not whole XML"):
        read_forecasts(path)


def test_swpcs_three_days_follow_the_date_of_the_row(tmp_path):
    row = {f"{letter}_class_{day}_day": 10 * day for letter in "cmx" for day in (1, 2, 3)}
    (tmp_path / "swpc.json").write_text(json.dumps([{"date": "2023-05-01T00:00:00"} | row]))
    rows = read_forecasts(tmp_path / "swpc.json", flare_class="M")
    assert list(zip(rows["issue_time"].dt.day, rows["lead"], rows["probability"], strict=True)) == [
        (2, "0 h", 0.1),
        (3, "24 h", 0.2),
        (4, "48 h", 0.3),
    ]


def test_the_real_issued_forecasts_are_read_as_they_come(data):
    issued = data / "flares/issued"
    assert len(read_forecasts(issued / "scoreboard_xml", flare_class="M")) == 6
    assert read_forecasts(data / "flares/replies/swpc/solar_regions.json")["probability"].max() <= 1
    events = data / "flares/events/swpc_flares_2010_2024.csv"
    scores = flares.verify(issued / "ccmc_scoreboard_regions_2023_2024.csv", events, flare_class="M").scores
    noaa = scores.set_index("forecaster").loc["NOAA_1"]
    assert (len(scores), noaa["cases"], noaa["bss"]) == (8, 609, pytest.approx(0.20, abs=0.01))


def test_forecasts_of_the_training_span_are_warned_of(tmp_path):
    SHARP.assign(in_training_span=DAYS.month == 1).to_csv(tmp_path / "f.csv")
    with pytest.warns(LeakageWarning, match="31 of these 360"):
        verify(tmp_path / "f.csv")


def test_a_latex_table_has_intervals_and_escapes_names(heliaster, tmp_path):
    pd.concat([SHARP.assign(model=r"R&D_1 \input{x} 5%"), VAGUE.assign(model="[b]")]).to_csv(
        tmp_path / "f.csv"
    )
    EVENTS.to_csv(tmp_path / "e.csv")
    options = [
        "--events",
        tmp_path / "e.csv",
        "--class",
        "M",
        "--horizon",
        24,
        "--report",
        tmp_path / "r.html",
    ]
    assert heliaster("flares", "verify", tmp_path / "f.csv", *options, "--out", tmp_path / "t.tex").code == 0
    rows = (tmp_path / "t.tex").read_text().splitlines()[7:9]
    assert rows[0].startswith(rf"R\&D\_1 \textbackslash{{}}input\{{x\}} 5\% & 360 & {FLARED.sum()} & ")
    assert rows[1].startswith("{[}b] & ")
    assert f"${brier_skill(SHARP):.2f}~[" in rows[0]


def test_reliability_keeps_rare_probabilities_apart_and_joins_thin_bins():
    probability = np.repeat([0.002, 0.02, 0.2, 0.6], [5000, 500, 50, 2])
    cases = pd.DataFrame({"probability": probability, "happened": 0.0, "group": range(len(probability))})
    bins = reliability(cases)
    assert bins["cases"].tolist() == [5000, 500, 52]
    assert bins["high"][0] == pytest.approx(1 - 0.025 ** (1 / 5000))
