"""The files of the field: reading records, the one that the package carries, and writing for orbit tools."""
