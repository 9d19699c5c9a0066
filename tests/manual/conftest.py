import shutil

import pytest

from heliaster.cli.examples import examples


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    examples(folder)
    return folder


@pytest.fixture
def beside_demo(demo, tmp_path, monkeypatch):
    """Work in a folder that holds what `heliaster examples demo` writes."""
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
