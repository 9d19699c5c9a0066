import numpy as np
import pandas as pd

from heliaster.flares import read_events, read_sharp
from heliaster.flares.features.history import region_history_known
from heliaster.flares.features.labels import M48, Target, disk_labels, region_labels
from heliaster.flares.features.samples import harps_at, samples_of_records
from heliaster.flares.features.splits import group_folds, region_groups
from heliaster.flares.inputs import Inputs

FLARES = pd.DataFrame(
    [
        ("2019-01-01 00:00", "C1.0", 12001),
        ("2019-01-05 00:00", "C7.0", 12001),
        ("2019-01-09 00:00", "X1.0", None),
        ("2019-01-12 00:00", "C1.0", 12002),
    ],
    columns=["start", "goes_class", "noaa_ar"],
)


def rows(*pairs):
    table = pd.DataFrame(pairs, columns=["issue_time", "noaa_ars"])
    return table.assign(issue_time=pd.to_datetime(table["issue_time"], format="ISO8601"))


def records(harps, minutes):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(minutes, "min")
    return read_sharp(pd.DataFrame({"HARPNUM": harps, "time": times, "USFLUX": 1e22}), series="nrt")


def test_labels_by_hand():
    table = rows(
        ("2019-01-02 23:59", "12001"),  # the flare is a minute too late
        ("2019-01-03 00:00", "12000,12001"),  # the window includes its end
        ("2019-01-05 00:00", "12001"),  # but not its start
        ("2019-01-04 00:00", "12002"),  # another region's flare
        ("2019-01-04 00:00", ""),  # no region
        ("2019-01-10 00:01", "12002"),  # past the list's end
    )
    flares = read_events(FLARES)
    np.testing.assert_array_equal(region_labels(table, flares, [M48])[:, 0], [0, 1, 0, 0, np.nan, np.nan])
    assert np.nansum(region_labels(table, flares, [M48], "listed")) == 0


def test_the_disk_counts_flares_with_no_region():
    times = pd.to_datetime(["2019-01-06", "2019-01-08"]).to_numpy()
    assert disk_labels(times, read_events(FLARES), [Target("X", 24), Target("X", 72)]).tolist() == [
        [0, 1],
        [1, 1],
    ]


def test_what_a_list_leaves_out_is_not_quiet():
    table = rows(("2019-01-06", "12001"))
    assert region_history_known(table, read_events(FLARES)).all()
    for partial in (FLARES.assign(goes_class="M1.0"), FLARES.drop(columns="noaa_ar")):
        assert np.isnan(region_labels(table, read_events(partial), [Target("C", 24)])).all()
        assert not region_history_known(table, read_events(partial)).any()


def test_the_labeller_reproduces_the_papers_labels(data):
    published = pd.read_parquet(data / "flares/papers_split/train.parquet").sort_values(["HARPNUM", "T_REC"])
    harps = data / "flares/regions/all_harps_with_noaa_ars_2025.txt"
    samples = samples_of_records(read_sharp(published, series="definitive", harps=harps, clean=False))
    ours = region_labels(
        samples.table, read_events(data / "flares/events/swpc_flares_2010_2024.csv"), [M48], "listed"
    )
    positives = published["label"][ours[:, 0] == 1]
    assert len(positives) >= 2822
    assert positives.all()


def test_a_sample_uses_the_latest_record_of_the_last_day():
    times = pd.DatetimeIndex(["2023-12-31 23:59", "2024-01-01 01:36", "2024-01-02 01:00", "2024-01-02 01:36"])
    table = harps_at(Inputs(records([1, 1, 2], [0, 96, 0])), times).table
    assert list(zip(times.get_indexer(table["issue_time"]), table["record"], strict=True)) == [
        (1, 1),
        (2, 1),
        (1, 2),
    ]


def test_windows_fill_gaps_and_stay_in_their_region():
    samples = samples_of_records(records([1, 1, 1, 2], [0, 96, 384, 400]))
    assert samples.window_rows(4).tolist() == [[0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 2], [3, 3, 3, 3]]


def test_groups_follow_shared_regions_but_not_shared_harp_numbers():
    table = pd.DataFrame(
        {
            "series": ["nrt", "nrt", "nrt", "nrt", "definitive"],
            "harpnum": [1, 1, 2, 3, 1],
            "noaa_ars": ["", "13001", "13001,13002", "13002", "11001"],
        }
    )
    assert region_groups(table).tolist() == [0, 0, 0, 0, 1]


def test_folds_keep_groups_whole_and_share_out_the_flaring_ones():
    groups = np.arange(40).repeat(5)
    folds = group_folds(groups, groups < 8, 4)
    assert (folds.reshape(40, 5).std(axis=1) == 0).all()
    assert np.bincount(folds[groups < 8]).tolist() == [10] * 4
