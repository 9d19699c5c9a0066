import os
import subprocess
import sys
from pathlib import Path

import pytest

from heliaster.cli.output import check_outputs
from heliaster.errors import OutputError

FORECAST = [sys.executable, "-m", "heliaster", "cycle", "forecast", "--offline"]


def test_a_closed_pipe_loses_no_file(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*FORECAST, "--out", tmp_path / "z.csv"], stdout=writer, stderr=writer)
    os.close(writer)
    assert result.returncode == 0
    assert (tmp_path / "z.csv").read_text().startswith("as_of")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_stdout_is_one_line():
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(FORECAST, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: stdout cannot be written (No space left")
    assert "Traceback" not in result.stderr


def test_an_input_inside_a_folder_is_not_replaced(tmp_path):
    folder = tmp_path / "d"
    (folder / "2024").mkdir(parents=True)
    for file in (folder / "2024/flares.csv", folder / "page.html", tmp_path / "linked.csv"):
        file.write_text("kept")
    (folder / "link.csv").symlink_to(tmp_path / "linked.csv")
    for output in (folder / "2024/flares.csv", tmp_path / "linked.csv"):
        with pytest.raises(OutputError, match="already reads"):
            check_outputs([output], [folder])
    check_outputs([folder / "new.csv", folder / "page.html"], [folder])
    check_outputs([folder / "2024/flares.csv"], [folder], suffixes=(".fits",))
