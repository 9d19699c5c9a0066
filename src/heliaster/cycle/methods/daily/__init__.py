"""The daily method: ridge regressions for F10.7 and Ap that are refitted every year, and their past errors."""
