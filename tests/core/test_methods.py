from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

from heliaster.cli.settings import parse_settings
from heliaster.core.methods import BaseMethod, Registry, setting
from heliaster.errors import InputError


@dataclass
class Mean(BaseMethod):
    registry: ClassVar = Registry("trial", {})
    rounds: int = setting(3, 1, 10)
    rate: float = 0.5
    robust: bool = False


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(Mean, "registry", Registry("trial", {"own": "heliaster.core.methods:BaseMethod"}))
    return Mean.registry


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("rounds=11", "whole number from 1 to 10"),
        ("rounds=2.5", "whole number"),
        ("rounds=true", "whole number"),
        ("rate=fast", "Give a number"),
        ("robust=1", "true or false"),
        ("round=2", "no setting round. Its settings are: rounds, rate, robust"),
        ("rounds", "a name and a value"),
    ],
)
def test_a_wrong_setting_is_explained(registry, assignment, message):
    registry.register("mean", Mean)
    with pytest.raises(InputError, match=message):
        registry.make("mean", **parse_settings([assignment]))


def test_settings_and_state_come_back(registry):
    registry.register("mean", Mean)
    method = registry.make("Mean", rounds=np.int64(4), **parse_settings(["rate = 1", "robust=True"]))
    method.centre_, method.slopes_ = 2.5, np.arange(3)
    again = registry.restore(registry.store(method))
    assert (again.name, again.get_params()) == ("mean", {"rounds": 4, "rate": 1, "robust": True})
    assert (again.centre_, again.slopes_.tolist()) == (2.5, [0, 1, 2])


def test_a_model_that_could_never_be_opened_is_not_saved(registry):
    with pytest.raises(InputError, match=r"heliaster\.trial\.register"):
        registry.store(Mean())
    registry.register("mean", Mean)
    method = Mean()
    method.tree_ = object()
    with pytest.raises(InputError, match="tree_ is not an array"):
        registry.store(method)


def test_a_file_never_makes_code_run(registry, tmp_path, monkeypatch):
    registry.register("mean", Mean)
    file = registry.store(Mean())
    (tmp_path / "their_methods.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    file.card |= {"method": "theirs", "defined_in": "their_methods"}
    with pytest.raises(InputError, match="import their_methods"):
        registry.restore(file)


def test_an_installed_package_adds_a_method(registry, tmp_path, monkeypatch):
    (package := tmp_path / "lab-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Name: lab\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(f"[heliaster.trial]\nlab-mean = {__name__}:Mean\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert registry.names() == ["lab-mean", "own"]
    assert type(registry.restore(registry.store(Mean()))) is Mean
    assert Mean().name == "lab-mean"


@pytest.mark.parametrize(("name", "method"), [("own", Mean), ("my method", Mean), ("plain", dict)])
def test_a_wrong_registration_is_refused(registry, name, method):
    with pytest.raises(InputError):
        registry.register(name, method)


def test_a_default_that_a_dataclass_would_ignore_is_refused():
    from heliaster import flares

    class Undeclared(flares.Classifier):
        keywords = ("USFLUX",)

    with pytest.raises(InputError, match="setting keywords a value that would be ignored"):
        Undeclared()
