"""The built-in flare methods, and the parts that they are composed of. See `heliaster.flares.method`."""
