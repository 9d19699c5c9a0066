"""The built-in flare methods and their shared parts. `heliaster.flares.method` defines their base class."""
