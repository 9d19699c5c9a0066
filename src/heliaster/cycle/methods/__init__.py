"""The built-in forecasting methods for the sunspot number and the daily indices, and their components."""
