"""The one generator of possible futures.

By month, `sunspots` samples the smoothed sunspot number and `indices` follows it with F10.7 and Ap. By day,
`next_days` makes the first days and `later_days` all the others. `three_hourly` divides each day's Ap.
`members` puts these together, and `statistics` sums many members up.
"""
