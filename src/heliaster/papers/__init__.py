"""Reproductions of four published papers. Each subpackage runs one paper's experiment and writes a report on it."""
