"""The sentences, tables and charts that all reports on the skill of flare forecasts share."""
