"""The method of the daily forecast: ridge regressions for F10.7 and Ap, with their past errors as uncertainty."""
