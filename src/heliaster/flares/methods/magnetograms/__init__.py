"""Flare forecasts from images of active regions: the networks of Ma et al., and two ways to fuse them."""
