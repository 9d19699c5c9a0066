import pandas as pd
import pytest
from sklearn.metrics import f1_score

from heliaster.papers.flare_multimodal.data import read_data_set
from heliaster.papers.flare_multimodal.protocol import SIZES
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
    assert len(scores) == 10
    runs = cases.groupby(["method", "seed"]).apply(lambda rows: f1_score(rows["happened"], rows["alert"]))
    assert runs["resnet34"].index.tolist() == [0, 1, 2]
    expected = runs.groupby("method").mean().to_dict()
    assert scores.set_index("method")["f1"].to_dict() == pytest.approx(expected)
    page = (tmp_path / "report.html").read_text()
    assert "ResNet34 ran at 32 pixels" in page
    assert "A quick run is too short to test" in page


def test_a_test_set_with_labels_is_used(storm, tmp_path):
    (tmp_path / "images").symlink_to(storm / "train_jpg_input")
    for kind in ("para_input", "output"):
        lines = (storm / f"train_{kind}.txt").read_text().splitlines(keepends=True)
        (tmp_path / f"test_{kind}.txt").write_text("".join(lines[:30]))
        (tmp_path / f"train_{kind}.txt").write_text("".join(lines[30:]))
    cases, (fold,), _ = read_data_set(tmp_path, 32, folds=2)
    assert cases[fold.test].samples.table["harpnum"].unique().tolist() == [90_001, 90_002]


def test_another_folder_is_refused(small_networks, heliaster, tmp_path):
    result = heliaster("reproduce", "flare-multimodal", "--data", tmp_path, "--out", tmp_path / "out")
    assert result.code == 1
    assert "SOLAR-STORM2" in result.err


def test_the_real_patches_are_split_into_folds_of_whole_regions(data):
    cases, folds, description = read_data_set(data / "magnetograms", 32, folds=2)
    assert len(cases) > 15_000
    assert "not magnetograms" in description
    assert (folds[0].test ^ folds[1].test).all()
    assert not set(cases.groups[folds[0].test]) & set(cases.groups[folds[0].train])


def test_the_full_size_is_the_papers():
    settings = SIZES["full"].networks.get_params()
    names = (
        "recipe",
        "resnet_size",
        "inception_size",
        "epochs",
        "batch_size",
        "learning_rate",
        "keyword_epochs",
    )
    assert [settings[name] for name in names] == ["paper", 128, 512, 40, 64, 0.01, 100]
