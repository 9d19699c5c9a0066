import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from heliaster.cycle.record import smooth
from heliaster.cycle.turns import cycle_positions, find_turns


def test_turns_of_a_wave():
    minima, maxima = find_turns(80 + 75 * np.cos(2 * np.pi * np.arange(300) / 120))
    assert minima.tolist() == [60, 180]
    assert maxima.tolist() == [120, 240]


def test_a_minimum_waits_for_the_rise_that_confirms_it(bundled):
    def last_minimum(as_of):
        smoothed = bundled.until(as_of).smoothed
        return str(smoothed.index[find_turns(smoothed.to_numpy())[0][-1]])

    assert last_minimum("2020-07") == "2008-12"
    assert last_minimum("2021-06") == "2019-12"


@given(length=st.integers(13, 3000))
def test_later_months_never_change_a_turn(monthly, length):
    smoothed = smooth(monthly.to_numpy())
    for early, late in zip(find_turns(smoothed[:length]), find_turns(smoothed), strict=True):
        assert early.tolist() == late[: len(early)].tolist()


def test_positions_count_from_each_minimum():
    assert cycle_positions(np.array([2, 5]), 7).tolist() == [130, 131, 0, 1, 2, 0, 1]


def test_turns_match_silsos_table(sunspots, silso):
    table = pd.read_csv(sunspots / "silso" / "TableCyclesMiMa.txt", sep=r"\s+", skiprows=2, header=None)
    for places, year in zip(find_turns(silso.smoothed.to_numpy()), (1, 4), strict=True):
        # Heights, because a flat minimum has several equally low months.
        np.testing.assert_allclose(silso.smoothed.iloc[places[:24]], table[year + 2], atol=0.11)
