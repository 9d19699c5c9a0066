"""The page sections that show a flare forecast, which the outlook and `flares forecast --report` share."""
