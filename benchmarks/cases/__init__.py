"""One module a subject, each with a list `CASES`."""
