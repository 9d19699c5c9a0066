"""Readers for sunspot and space-weather files, the bundled record, and writers for the files of orbit tools."""
