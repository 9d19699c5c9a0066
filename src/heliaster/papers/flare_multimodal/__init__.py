"""Reproduce Ma et al.'s multimodal flare forecast, which fuses networks on images and on SHARP keywords."""
