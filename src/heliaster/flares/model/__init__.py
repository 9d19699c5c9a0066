"""A trained model: its file, and the forecast rows that it gives."""

from heliaster.flares.model.trained import FlareModel, load_model

__all__ = ["FlareModel", "load_model"]
