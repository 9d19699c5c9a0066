"""Array regressions that the methods and the diagnostics share."""
