"""The flare methods, one to a module. See `heliaster.flares.method`."""
