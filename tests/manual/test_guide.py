"""The guide from a user's classifier to the outlook, run as it is written on the real observations."""

import re
import shlex
from pathlib import Path

from tests.manual.blocks import ROOT, blocks

GUIDE = ROOT / "docs" / "tutorials" / "own-model.md"


def test_a_plugin_is_compared_by_region_and_makes_the_outlook(data, heliaster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ((_, plugin),) = blocks(GUIDE)
    assert len(plugin.splitlines()) <= 10
    Path("trees.py").write_text(plugin)
    commands = "".join(re.findall(r"(?ms)^```console\n(.*?)^```", GUIDE.read_text(encoding="utf-8")))
    for line in commands.replace("\\\n", " ").splitlines():
        result = heliaster(*(word.replace("$D", str(data / "flares")) for word in shlex.split(line)[1:]))
        assert result.code == 0, f"{line}\n{result.err}"

    rows = re.findall(r"(?m)^([a-z ]+) & ([\d,]+) & \d+ & \$([\d.]+)~\[", Path("table.tex").read_text())
    skill = {method: float(bss) for method, _, bss in rows}
    assert {cases for _, cases, _ in rows} == {"3,115"}
    assert skill["rate"] >= 0.33
    assert skill["trees"] >= 0.27
    assert skill["trees without history"] < skill["trees"]
    page = Path("site/index.html").read_text(encoding="utf-8")
    assert "13842" in page
    assert "trees, trained on" in page
