"""What the terminal prints by default, and what it leaves to --verbose."""

import logging

import pandas as pd
import pytest
from typer.main import get_command

from heliaster import cycle, flares
from heliaster.cli import app
from heliaster.cli.output import MAX_TERMINAL_ROWS, explain_flags
from heliaster.flares.forecasting import flags as flare_flags
from heliaster.spectra.diagnostics import flags as spectrum_flags
from heliaster.spectra.io.catalogue import Catalogue

SWPC_TABLE = """\
start_time,peak_time,end_time,label,noaa_ar,obs
2024-05-08 01:33,2024-05-08 01:41,2024-05-08 01:48,X1.0,13663,G16
"""


def legend(out):
    lines = out.partition("What the flags mean:\n")[2].splitlines()
    return dict(line.split(maxsplit=1) for line in lines)


def default_notes(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.INFO]


def test_every_command_takes_verbose():
    def commands(group):
        for command in group.commands.values():
            yield from commands(command) if hasattr(command, "commands") else [command]

    counts = {
        sum("--verbose" in option.opts for option in command.params) for command in commands(get_command(app))
    }
    assert counts == {1}


def test_the_legend_has_each_flag_that_is_shown_once_and_no_other(capsys):
    rows = pd.DataFrame({"flags": ["b a", "a mine", *[""] * MAX_TERMINAL_ROWS, "c"]})
    explain_flags(rows, {"a": "First.", "b": "Second.", "c": "Not shown."})
    explained = legend(capsys.readouterr().out)
    assert list(explained) == ["b", "a", "mine"]
    assert (explained["a"], explained["b"]) == ("First.", "Second.")
    explain_flags(rows.iloc[2:], {})
    assert capsys.readouterr().out == ""


def test_a_forecast_explains_its_flags(heliaster, data):
    result = heliaster("flares", "forecast", "--sharp", data / "user_files/sharp/nrt_reference.csv")
    assert legend(result.out)["no_flare_history"] == flare_flags.MEANINGS["no_flare_history"]


def test_a_measurement_explains_its_flags(heliaster, data):
    result = heliaster("spectra", "measure", data / "user_files/spectra/amateur_ups_and.fit")
    assert legend(result.out)["low_resolution"] == spectrum_flags.MEANINGS["low_resolution"]


def test_routine_notes_wait_for_verbose(heliaster, data):
    sharp = data / "user_files/sharp/nrt_reference.csv"
    events = data / "flares/events/swpc_flares_2010_2024.csv"
    command = ["flares", "forecast", "--sharp", sharp, "--events", events]
    verbose, quiet = heliaster(*command, "--verbose"), heliaster(*command)
    assert "'label' for goes_class" in verbose.err
    assert "42 records of 2 HARPs" in verbose.err
    assert str(data) not in quiet.err
    assert "trained on" in quiet.err
    assert quiet.out == verbose.out


@pytest.mark.filterwarnings("ignore::heliaster.errors.HeliasterWarning")
@pytest.mark.parametrize(
    ("read", "file"),
    [
        (flares.read_events, "flares/events/hek_sunpy_flares_2010_2019.csv"),
        (flares.read_events, "flares/events/ssw_latest_events_20220128_20240603.csv"),
        (flares.read_events, "flares/replies/swpc/xray-flares-7-day.json"),
        (flares.read_summaries, "flares/regions/srs_regions_20220215_20240602.csv"),
        (flares.read_summaries, "flares/replies/swpc/solar_regions.json"),
        (flares.read_sharp, "user_files/sharp/1026.csv"),
        (cycle.read_sunspots, "sunspots/noaa/observed-solar-cycle-indices.json"),
        (cycle.read_space_weather, "user_files/sunspots/celestrak_SW-All.csv"),
        (cycle.read_space_weather, "user_files/sunspots/gfz_Fobs.json"),
        (lambda file: Catalogue(file, ["teff", "feh"]), "spectra/catalogs/dr3_crossmatch_pipe.csv"),
    ],
)
def test_the_columns_of_an_archive_are_a_routine_note(data, caplog, read, file):
    with caplog.at_level("DEBUG", "heliaster"):
        read(data / file)
    assert "took " in caplog.text
    assert not [note for note in default_notes(caplog) if "took " in note]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SWPC_TABLE, None),
        (SWPC_TABLE.replace("peak_time", "max"), "'max' for peak"),
        (SWPC_TABLE.replace("obs", "obs,peak_flux").replace("G16", "G16,1e-4"), "'peak_flux' for flux"),
        (SWPC_TABLE.replace("13663", ""), "1 of 1 M and X flares have no region"),
    ],
    ids=["as published", "another layout", "a column added", "no regions"],
)
def test_what_the_user_should_check_is_noted_by_default(tmp_path, caplog, text, expected):
    (tmp_path / "flares.csv").write_text(text)
    with caplog.at_level("DEBUG", "heliaster"):
        flares.read_events(tmp_path / "flares.csv")
    notes = default_notes(caplog)
    assert [expected in note for note in notes] == ([True] if expected else [])


def test_records_that_were_left_out_are_noted_by_default(data, caplog):
    with caplog.at_level("DEBUG", "heliaster"):
        flares.read_sharp(data / "user_files/sharp/1026.csv")
    (note,) = default_notes(caplog)
    assert "left out 1 record (" in note


@pytest.mark.parametrize("group", [[], ["flares"], ["cycle"], ["spectra"], ["reproduce"]])
def test_the_list_of_commands_has_whole_summaries(heliaster, group):
    summaries = heliaster(*group, "--help").out.partition("Commands:")[2]
    assert summaries.rstrip().endswith(".")
    assert "..." not in summaries


def test_help_names_each_value_in_the_users_terms_and_not_by_its_python_type():
    def unnamed(command):
        values = [each for each in command.params if not getattr(each, "is_flag", False)]
        yield from (f"{command.name} {each.name}" for each in values if not each.metavar)
        for below in getattr(command, "commands", {}).values():
            yield from unnamed(below)

    assert list(unnamed(get_command(app))) == []
