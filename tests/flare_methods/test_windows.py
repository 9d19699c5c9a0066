import numpy as np
import pandas as pd

from heliaster.flares import read_sharp
from heliaster.flares.features.samples import samples_of_records
from heliaster.flares.features.windows import Windows


def windows_of(minutes, harps):
    """Return windows of four steps over records whose one keyword is their own minute."""
    times = pd.Timestamp("2031-01-01") + pd.to_timedelta(minutes, "min")
    records = read_sharp(pd.DataFrame({"HARPNUM": harps, "time": times, "MEANGBT": minutes}), series="nrt")
    return Windows.of(samples_of_records(records), ["MEANGBT"], steps=4)


def test_short_histories_and_gaps_repeat_the_record_before():
    windows = windows_of([0, 96, 384, 480, 576], harps=[1, 1, 1, 2, 2])
    expected = [[0, 0, 0, 0], [0, 0, 0, 96], [96, 96, 96, 384], [480, 480, 480, 480], [480, 480, 480, 576]]
    np.testing.assert_array_equal(windows.flat(), expected)


def test_twelve_minute_records_give_96_minute_steps_without_copies():
    windows = windows_of(np.arange(0, 600, 12), harps=1)
    assert windows.flat()[-1].tolist() == [300, 396, 492, 588]
    assert windows[10:20].values is windows.values
