"""The default method: the rate of flares by size and lead time, from whichever inputs there are."""
