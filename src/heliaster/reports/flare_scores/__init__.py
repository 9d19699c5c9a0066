"""The sentences, tables and charts that every page about the skill of flare forecasts shares."""
