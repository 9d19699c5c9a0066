"""The pages of `flares verify` and `flares compare`, in Chromium."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_curve

from heliaster.flares import Comparison
from heliaster.flares.verification.curves import skill_curves
from heliaster.reports.flare_comparison import comparison_page
from tests.browser import MARKUP, assert_sound, table_rows

DAYS = pd.date_range("2023-01-01", periods=360)
FLARED = np.random.default_rng(0).random(360) < 0.3
STARTS = pd.date_range("2022-12-25T03:00", "2024-01-05", freq="6h")
EVENTS = pd.DataFrame(
    {"start": STARTS, "goes_class": np.where(STARTS.floor("D").isin(DAYS[FLARED]), "M2.0", "C1.0")}
)
SHARP = (0.2 * FLARED + 0.4 * np.random.default_rng(1).random(360)).round(3)
VAGUE = 0.3 + 0.01 * FLARED
SKILL = 1 - brier_score_loss(FLARED, SHARP) / FLARED.var()
FORECASTS = pd.DataFrame({"issue_time": DAYS, "flare_class": "M", "horizon_h": 24, "probability": SHARP})


@pytest.fixture
def verify(heliaster, visit, tmp_path):
    """Verify a table, and return the open page and what the terminal said."""

    def run(*tables):
        pd.concat(tables).to_csv(tmp_path / "f.csv", index=False)
        EVENTS.to_csv(tmp_path / "e.csv", index=False)
        options = ["--events", tmp_path / "e.csv", "--report", tmp_path / "page.html"]
        result = heliaster("flares", "verify", tmp_path / "f.csv", *options)
        assert result.code == 0, result.err
        return visit(tmp_path / "page.html"), result.err

    return run


def test_verify_gives_its_finding_its_warning_and_why_rows_were_not_scored(verify):
    page, said = verify(
        FORECASTS.assign(in_training_span=DAYS.month == 1),
        FORECASTS.assign(flare_class="X"),
        FORECASTS[:5].assign(issue_time=DAYS[:5] + pd.DateOffset(years=2)),
        FORECASTS[:4].assign(issue_time=DAYS[:4] - pd.DateOffset(years=2)),
        FORECASTS[:3].assign(harpnum=7),
        FORECASTS[:2].assign(noaa_ars="13000", flags="due_to_return"),
        FORECASTS[:1].assign(noaa_ars="13001"),
    )
    finding = page.inner_text(".lead")
    assert f"on the full disk within 24 h, the forecast has a Brier skill score of {SKILL:.2f}" in finding
    assert finding.endswith("clearly better than climatology.")

    warning = page.locator(".banner", has_text="trained on").inner_text()
    assert warning.startswith("31 of these 720 forecasts")
    assert warning in said

    reasons = table_rows(page, "Reason")
    assert [row["Rows"] for row in reasons] == ["5", "4", "3", "2", "1"]
    causes = ["ends after", "begins before", "no NOAA number", "due to return", "region numbers"]
    assert all(
        cause in row["Reason"] and row["Reason"] in said for cause, row in zip(causes, reasons, strict=True)
    )
    assert [row["Cases that flared"] for row in table_rows(page, "What is forecast")] == [
        str(FLARED.sum()),
        "0",
    ]
    assert_sound(page)


def test_verify_sets_forecasters_against_the_first_and_keeps_their_names_as_text(verify):
    page, _ = verify(
        FORECASTS.assign(model="ours"), FORECASTS[60:].assign(model=MARKUP, probability=VAGUE[60:])
    )
    assert page.inner_text(".lead").endswith(f"On the same cases, {MARKUP} is clearly worse.")
    assert table_rows(page, "Shared cases")[0]["Shared cases"] == "300"
    assert_sound(page)


def test_verify_claims_no_skill_where_nothing_flared(verify):
    page, _ = verify(FORECASTS[:1].assign(flare_class="X"))
    assert page.inner_text(".lead").startswith("No skill can be measured")
    assert_sound(page)


def test_compare_opens_with_m_flares_and_names_the_better_method(visit, tmp_path):
    cases = pd.DataFrame({"fold": DAYS.quarter, "group": np.arange(360) // 10, "happened": FLARED * 1})
    parts = [
        cases.assign(
            flare_class=letter, horizon_h=24, method=name, probability=chance, alert=1 * (chance > 0.305)
        )
        for letter in "CM"
        for name, chance in (("vague", VAGUE), (MARKUP, SHARP))
    ]
    comparison_page(Comparison(pd.concat(parts), "A test", simulated=True)).write(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    finding = page.locator(".lead").first.inner_text()
    assert finding.startswith("For M or stronger flares within 24 h, vague has")
    assert finding.endswith(f"{MARKUP} is clearly better.")
    assert table_rows(page, "Method")[1]["Brier skill score"].startswith(f"{SKILL:.2f} [")
    assert "simulated" in page.inner_text(".banner")
    assert_sound(page)


def test_the_roc_curve_is_scikit_learns():
    cases = pd.DataFrame({"happened": FLARED * 1, "probability": SHARP, "alert": 0, "group": 0, "name": ""})
    (curves,) = skill_curves(cases, "name")
    expected = roc_curve(FLARED, SHARP, drop_intermediate=False)
    np.testing.assert_allclose(curves.roc[["false_alarm_rate", "recall", "threshold"]].T, expected)
