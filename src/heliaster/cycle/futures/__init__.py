"""The generator of possible futures, which the forecast, the ensembles and the orbit files all use.

For months, `sunspots` samples paths of the smoothed sunspot number, and `indices` derives F10.7 and Ap from them.
For days, `next_days` makes the first 85 days and `later_days` the rest, and `three_hourly` splits each day's Ap
into eight values. `members` assembles these parts into ensemble members, and `statistics` summarises many
members.
"""
