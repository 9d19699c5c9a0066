"""The sections of a flare forecast, which the outlook and `flares forecast --report` share."""
