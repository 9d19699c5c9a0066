"""The features that describe a region or a HARP at an issue time, and the labels that say whether it then flared."""
