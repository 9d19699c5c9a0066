"""The flare methods, and what they share. `heliaster.flares.method` says what each provides."""
