import pandas as pd
import pytest
from sklearn.metrics import f1_score

from heliaster.papers.flare_multimodal.data import read_data_set
from tests.paper_data import write_solar_storm2


@pytest.fixture(scope="module")
def storm(tmp_path_factory):
    return write_solar_storm2(tmp_path_factory.mktemp("storm"), 15)


def test_every_model_is_scored_on_the_same_later_regions(storm, small_networks, heliaster, tmp_path):
    result = heliaster("reproduce", "flare-multimodal", "--data", storm, "--quick", "--out", tmp_path)
    assert result.code == 0
    cases, scores = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("cases", "scores"))
    assert cases.groupby("method")["harpnum"].unique().map(tuple).unique().tolist() == [
        (90_013, 90_014, 90_015)
    ]
    assert len(scores) == 12
    expected = {name: f1_score(rows["happened"], rows["alert"]) for name, rows in cases.groupby("method")}
    assert scores.set_index("method")["f1"].to_dict() == pytest.approx(expected)
    page = (tmp_path / "report.html").read_text()
    assert "ResNet34 ran at 32 pixels" in page
    assert "7.8%" in page


def test_a_test_set_with_labels_is_used(storm, tmp_path):
    (tmp_path / "images").symlink_to(storm / "train_jpg_input")
    for kind in ("para_input", "output"):
        lines = (storm / f"train_{kind}.txt").read_text().splitlines(keepends=True)
        (tmp_path / f"test_{kind}.txt").write_text("".join(lines[:30]))
        (tmp_path / f"train_{kind}.txt").write_text("".join(lines[30:]))
    assert read_data_set(tmp_path, 32).test.samples.table["harpnum"].unique().tolist() == [90_001, 90_002]


def test_another_folder_is_refused(small_networks, heliaster, tmp_path):
    result = heliaster("reproduce", "flare-multimodal", "--data", tmp_path, "--out", tmp_path / "out")
    assert result.code == 1
    assert "SOLAR-STORM2" in result.err


def test_the_real_patches_are_split_by_time_and_region(data):
    training, test, *_ = read_data_set(data / "magnetograms", 32)
    assert (len(set(training.groups)), len(set(test.groups)), test.labels.sum()) == (12, 10, 150)
    assert (
        training.samples.table["issue_time"].max() + pd.Timedelta(days=2)
        < test.samples.table["issue_time"].min()
    )
