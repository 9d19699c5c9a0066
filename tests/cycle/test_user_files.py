"""Files as users bring them: real ones where the data folder has them, and small ones of the same kinds."""

import numpy as np
import pandas as pd
import pytest

from heliaster import cycle
from heliaster.cycle.io import sources
from heliaster.cycle.io.bundled import bundled_space_weather
from heliaster.errors import DataWarning, InputError


@pytest.fixture
def brought(data):
    return data / "user_files" / "sunspots"


@pytest.fixture
def saved(tmp_path):
    def save(frame, **options):
        frame.to_csv(tmp_path / "table.csv", **{"index": False} | options)
        return tmp_path / "table.csv"

    return save


@pytest.fixture(scope="module")
def months(bundled):
    return bundled.monthly["1990":"2009"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hemispheric_ssn_is_south.csv", "'SSN' holds one hemisphere.*TSN"),
        ("version1_monthly_sunspots.csv", "version 1"),
        ("r_sunspot_month.csv", "version 1"),
        ("statsmodels_yearly.csv", "yearly"),
        ("gfz_kp_ap_sn_f107.txt", "too short"),
    ],
)
def test_real_files_are_refused_with_their_true_cause(brought, name, cause):
    with pytest.raises(InputError, match=cause):
        cycle.forecast(brought / name)


def test_real_files_give_their_values(brought):
    spreadsheet = cycle.read_sunspots(brought / "spreadsheet_dates.csv").monthly
    assert spreadsheet[:"1970-02"].to_dict() == {pd.Period("1970-01"): 157.9, pd.Period("1970-02"): 180.8}
    assert cycle.read_space_weather(brought / "gfz_kp_ap_sn_f107.txt").daily.loc["1932-01-01", "ssn"] == 22
    with pytest.raises(InputError, match="too short"):
        cycle.daily(brought / "gfz_kp_ap_sn_f107.txt")
    for name, day, flux in (("SW-All.csv", "1998-07-01", 126.8), ("SW-Last5Years.txt", "2021-01-01", 80.4)):
        result = cycle.forecast(space_weather=brought / f"celestrak_{name}", offline=True, years=1)
        assert result.space_weather.daily.loc[day, "f107_obs"] == flux
        assert result.table[["f107_obs", "ap"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("share", "cause"),
    [(0.6, "version 1"), (0.71, "version 1"), (0.5, "one hemisphere"), (1.6, "another quantity")],
)
def test_numbers_on_another_scale_are_refused_by_name(months, share, cause):
    with pytest.raises(InputError, match=cause):
        cycle.read_sunspots(share * months)


def test_a_hemisphere_called_ssn_is_refused_until_the_total_is_named(months, saved):
    south = months * np.random.default_rng(0).uniform(0.3, 0.7, len(months))
    path = saved(pd.DataFrame({"date": months.index, "NSN": months - south, "SSN": south, "TSN": months}))
    with pytest.raises(InputError, match=r"hemisphere.*TSN.*columns="):
        cycle.read_sunspots(path)
    assert cycle.read_sunspots(path, columns={"ssn": "TSN"}).monthly.equals(months)


def test_a_short_record_is_joined_to_the_bundled_months_but_a_lone_row_is_not(bundled):
    short = cycle.forecast(bundled.monthly["2020":"2022"], years=1)
    assert short.table["ssn"].equals(cycle.forecast(bundled, as_of="2022-12", years=1).table["ssn"])
    assert "before 2020-01 from the bundled" in short.source
    with pytest.raises(InputError, match="longer record"):
        cycle.forecast(pd.DataFrame({"date": ["2023-01-01"], "ssn": [45]}))


def test_numbers_that_are_not_the_suns_get_a_warning(monthly):
    with pytest.warns(DataWarning, match="does not follow the known"):
        cycle.read_sunspots(monthly)


LAYOUTS = {
    "decimal years": lambda m, n: ({"time": m.year + (m.month - 1) / 12, "value": n}, {}),
    "mid-month years": lambda m, n: ({"Year": np.round(m.year + (m.month - 0.5) / 12, 3), "SN": n}, {}),
    "month names": lambda m, n: ({"Year": m.year, "Month": m.strftime("%b"), "SSN": n}, {}),
    "month as a date": lambda m, n: ({"Year": m.year, "Month": m.astype("str"), "SSN": n}, {}),
    "day first": lambda m, n: ({"date": m.strftime("01/%m/%Y"), "ssn": n}, {}),
    "credit in the header": lambda m, n: (
        {"Date": m.to_timestamp(how="end").date, "SSN": n, "By: A, B": ""},
        {},
    ),
    "index with no header": lambda m, n: ({"": m.astype("str"), "SN": n}, {}),
    "no header": lambda m, n: ({"a": m.astype("str"), "b": n}, {"header": False}),
    "three bare columns": lambda m, n: ({"a": m.year, "b": m.month, "c": n}, {"header": False, "sep": " "}),
    "a column a month": lambda m, n: (
        {"Year": m.year.unique()} | dict(zip(m[:12].strftime("%b"), n.reshape(-1, 12).T, strict=True)),
        {},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_months(months, saved, layout):
    cells, options = LAYOUTS[layout](months.index, months.to_numpy())
    assert cycle.read_sunspots(saved(pd.DataFrame(cells), **options)).monthly.equals(months)


@pytest.mark.parametrize(
    "dates", [range(1900, 2000), np.arange(1900.5, 2000), pd.date_range("1900", "2000", freq="YE")]
)
@pytest.mark.parametrize("header", [True, False])
def test_yearly_means_are_refused_as_such(saved, dates, header):
    with pytest.raises(InputError, match="yearly"):
        cycle.read_sunspots(saved(pd.DataFrame({"year": dates, "ssn": 50.0}), header=header))


def test_a_column_can_be_named_on_the_command_line(heliaster, months, saved):
    path = saved(pd.DataFrame({"wann": months.index, "a": months * 1.02, "b": months}))
    options = ["--sunspots", path, "--column", "date=wann", "--column", "ssn=b", "--method", "persistence"]
    for command in (["forecast"], ["hindcast", "--from", "2009-01"]):
        run = heliaster("cycle", *command, *options)
        assert run.code == 0
        assert "took the columns 'wann' for date and 'b' for ssn" in run.err


def test_gfzs_layout_has_one_reader_for_both_options(weather, tmp_path):
    days, path = weather.observed.loc["2024"], tmp_path / "Kp_ap_Ap_SN_F107.txt"
    rows = [
        f"{day.Index:%Y %m %d} 33603 33603.5 2596 12{'  1.000' * 8}"
        + "".join(f" {value:4.0f}" for value in day[1:11])
        + f" {day.f107_obs:8.1f} {day.f107_adj:8.1f} 2\n"
        for day in days.itertuples()
    ]
    path.write_text(
        "# Comments\n#YYY MM DD and so on\n"
        + "".join(rows)
        + rows[-1][:-20].replace("2024 12 31", "2025 01 01")
        + " -1.0 -1.0 0"
    )
    for read in (cycle.read_space_weather(path), cycle.read_sunspots(path).space_weather):
        np.testing.assert_array_equal(read.observed.iloc[:-1, :-1], days.iloc[:, :-1])
    assert (
        cycle.daily(path).table.iloc[:, :9].equals(cycle.daily(weather, as_of="2024-12-31").table.iloc[:, :9])
    )


@pytest.mark.parametrize("flux", ["f107_obs", "f107_adj"])
def test_a_flux_called_only_f107_is_told_by_its_values(weather, saved, flux):
    days = weather.observed.loc["2024"]
    path = saved(pd.DataFrame({"date": days.index, "F10.7": days[flux], "Ap": days["ap"]}))
    np.testing.assert_allclose(
        cycle.read_space_weather(path).observed["f107_obs"], days["f107_obs"], rtol=0.003
    )


@pytest.mark.parametrize(
    ("name", "observed"),
    [("2009_DSD.txt", 69), ("lisird.csv", 68.9), ("lisird.json", 68.9), ("gfz_Fobs.json", 68.9)],
)
def test_the_archives_exports_give_the_observed_and_the_adjusted_flux(brought, name, observed):
    day = cycle.read_space_weather(brought / name).observed.loc["2009-01-01"]
    assert day[["f107_obs", "f107_adj"]].tolist() == pytest.approx([observed, 66.6], abs=0.2)
    assert np.isnan(day["ssn"])
    assert cycle.daily(brought / name).as_of.year == 2009


@pytest.fixture
def later_days(weather, monkeypatch):
    """Real values, dated to the 200 days after the bundled record."""
    monkeypatch.setattr(sources, "today", lambda: pd.Timestamp("2026-03-01"))
    days = weather.observed.loc["2024", ["f107_obs", "ap"]].iloc[:200]
    return days.set_axis(pd.date_range("2025-07-21", periods=200, name="date"))


def test_a_flux_of_unstated_kind_after_the_known_days_must_be_named(later_days):
    days = later_days.rename(columns={"f107_obs": "F10.7"})
    with pytest.raises(InputError, match=r"observed flux or the one adjusted.*f107_obs.*f107_adj"):
        cycle.daily(days)
    for kind in ("f107_obs", "f107_adj"):
        assert cycle.read_space_weather(days, columns={kind: "F10.7"}).observed[kind].iloc[0] == 135.7


def test_an_adjusted_flux_under_the_name_of_the_observed_one_needs_the_users_word(weather):
    days = weather.observed.loc["2024", "f107_adj"].rename_axis("date").to_frame("f107_obs")
    with pytest.raises(InputError, match="matches the flux adjusted"):
        cycle.read_space_weather(days)
    with pytest.warns(DataWarning, match="matches the flux adjusted"):
        read = cycle.read_space_weather(days, columns={"f107_obs": "f107_obs"})
    assert read.observed["f107_obs"].tolist() == days["f107_obs"].tolist()


@pytest.mark.parametrize(("length", "decimals"), [(5, 2), (30, 0), (200, 0)])
def test_kp_after_the_known_days_is_not_taken_for_ap(later_days, length, decimals):
    days = later_days.iloc[:length]
    with pytest.raises(InputError, match="not Kp"):
        cycle.daily(days.assign(ap=np.log2(days["ap"] / 2 + 1).round(decimals)))


def test_a_calm_month_of_ap_is_read_if_it_is_known_or_named(weather, later_days):
    calm = weather.observed.loc["2009-12", ["f107_obs", "ap"]].rename_axis("date")
    assert cycle.read_space_weather(calm).observed["ap"].max() <= 9
    later = calm.set_axis(later_days.index[:31])
    assert cycle.read_space_weather(later, columns={"ap": "ap"}).observed["ap"].max() <= 9


@pytest.mark.parametrize("forecast", [cycle.daily, cycle.forecast])
def test_future_days_are_not_taken_as_observed(later_days, monkeypatch, forecast):
    monkeypatch.setattr(sources, "today", lambda: pd.Timestamp("2026-01-01"))
    with pytest.raises(InputError, match=r"2026-02-05, which is in the future.*as_of"):
        forecast(space_weather=later_days, offline=True)
    result = forecast(space_weather=later_days, as_of="2025-12-20", offline=True)
    assert "Ap to 2025-12-20" in result.source


def test_future_months_are_not_taken_as_observed(bundled, monkeypatch):
    monkeypatch.setattr(sources, "today", lambda: pd.Timestamp("2025-01-15"))
    with pytest.raises(InputError, match="in the future"):
        cycle.forecast(bundled)
    with pytest.raises(InputError, match="in the future"):
        cycle.hindcast(bundled, "2024-01")


@pytest.mark.parametrize(
    "arguments",
    [
        "forecast --percentile 95",
        "forecast --samples 5",
        "forecast --noaa n.json",
        "daily --every 1d",
        "daily --column ap=A",
    ],
)
def test_an_option_with_no_effect_is_an_error(heliaster, arguments):
    run = heliaster("cycle", *arguments.split(), "--offline")
    assert (run.code, run.err.count("\n")) == (1, 1)
    assert arguments.split()[1] in run.err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda days: days.resample("MS").mean(), "most days have no row"),
        (lambda days: days.assign(f107_obs=days["f107_obs"] * 1e-22), "in sfu"),
        (lambda days: days.drop(columns="f107_obs"), "no column f107_obs"),
        (lambda days: pd.concat([days, days + 1]), "two different rows"),
    ],
)
def test_space_weather_that_cannot_be_used_is_refused(weather, change, cause):
    with pytest.raises(InputError, match=cause):
        cycle.read_space_weather(change(weather.observed.loc["2024", ["f107_obs", "ap"]].rename_axis("date")))


@pytest.mark.parametrize(
    ("rows", "cause"), [("", "a header but no rows"), ("2020-01,\n2020-02,\n", "is missing")]
)
def test_a_table_without_values_is_refused_as_such(tmp_path, rows, cause):
    (tmp_path / "empty.csv").write_text(f"date,ssn\n{rows}")
    with pytest.raises(InputError, match=cause):
        cycle.read_sunspots(tmp_path / "empty.csv")


def test_pentictons_three_measurements_a_day_give_the_forecast_of_the_whole_record(weather, tmp_path):
    days = weather.observed.loc["2023-01-01":"2024-07-31"]
    rows = [
        f"{day:%Y%m%d}    {clock}      {observed + extra:08.1f}     {adjusted + extra:08.1f}  "
        for day, observed, adjusted in days[["f107_obs", "f107_adj"]].itertuples()
        for clock, extra in (("170000", 9), ("200000", 0), ("230000", 40))
    ]
    header = [
        "fluxdate    fluxtime    fluxobsflux  fluxadjflux",
        "----------  ----------  -----------  ---------",
    ]
    (tmp_path / "fluxtable.txt").write_text("\n".join(header + rows))
    ours, whole = cycle.daily(tmp_path / "fluxtable.txt"), cycle.daily(as_of="2024-07-31", offline=True)
    pd.testing.assert_frame_equal(ours.table.filter(regex="f107|ap"), whole.table.filter(regex="f107|ap"))


def test_a_flux_that_runs_past_the_known_ap_is_used_and_no_ap_is_made_up(heliaster, weather, tmp_path):
    days = pd.date_range(weather.last_day, periods=120)
    listing = [f"{day:%Y%m%d}    210.0" if place != 5 else f"{day:%Y%m%d}" for place, day in enumerate(days)]
    (path := tmp_path / "flux.txt").write_text("\n".join(listing))
    named = {"columns": {"f107_obs": "2"}, "offline": True}
    with pytest.warns(DataWarning) as caught:
        daily, monthly = cycle.daily(path, **named), cycle.forecast(space_weather=path, **named)
    assert sum("Ap is known only to 2025-07-20" in str(warning.message) for warning in caught) == 2
    assert (
        heliaster(
            "cycle",
            "daily",
            "--space-weather",
            path,
            "--column",
            "f107_obs=2",
            "--report",
            tmp_path / "r.html",
        ).code
        == 0
    )
    assert daily.table["f107_obs"][0] == pytest.approx(210, abs=8)
    assert daily.table.filter(like="ap").isna().all(axis=None)
    assert (str(monthly.as_of), monthly.space_weather.last_day) == ("2025-10", weather.last_day)


@pytest.mark.parametrize("spelling", ["%b-%y", "%Y%m", "%m/%Y", "%YM%m", "%m/%d/%y"])
def test_months_as_spreadsheets_and_statistics_offices_spell_them(bundled, saved, spelling):
    frame = pd.DataFrame(
        {"Month": bundled.monthly.index.to_timestamp().strftime(spelling), "SSN": bundled.monthly}
    )
    assert cycle.read_sunspots(saved(frame)).monthly.equals(bundled.monthly)


def test_days_by_their_number_in_the_year(weather, saved):
    days = weather.observed.loc["2023":"2024", ["f107_obs", "ap"]]
    read = cycle.read_space_weather(saved(days.assign(YEAR=days.index.year, DOY=days.index.day_of_year)))
    pd.testing.assert_frame_equal(read.observed[days.columns], days)


@pytest.mark.parametrize(
    ("read", "columns"), [(cycle.read_space_weather, ["f107_obs", "ap"]), (cycle.read_sunspots, ["ssn"])]
)
def test_old_mjd_is_not_taken_for_a_spreadsheets_dates(read, columns):
    days = bundled_space_weather().observed.loc["1965":"1980", columns]
    mjd, days = (days.index - pd.Timestamp("1858-11-17")).days, days.reset_index(drop=True)
    with pytest.raises(InputError, match="time_format"):
        read(days.assign(date=mjd))
    assert "1980-12" in repr(read(days.assign(MJD=mjd)))
    assert "1980-12" in repr(read(days.assign(date=mjd - 15_018), time_format="excel"))
