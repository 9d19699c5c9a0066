"""The mathematics, on checked arrays. Nothing here knows scikit-learn."""
