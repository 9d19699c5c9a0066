"""The colours of the flare classes in Matplotlib figures."""

from heliaster.core.plotting import BLUE, ORANGE, RED

CLASS_COLOURS = {"C": BLUE, "M": ORANGE, "X": RED}
