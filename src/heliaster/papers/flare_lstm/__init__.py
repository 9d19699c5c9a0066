"""The reproduction of He et al.'s paper, which forecasts M flares within 48 hours by an LSTM on SHARP keywords."""
