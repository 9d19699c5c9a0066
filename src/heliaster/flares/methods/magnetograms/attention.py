"""Plot which pixels of an image weighed most in the scores of the convolutional networks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from heliaster.core.plotting import Panels, new_figure
from heliaster.flares.images.decoding import ZERO_FIELD_GREY, read_grey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork


def plot_attention(networks: Sequence["ImageNetwork"], location: str, ax: Panels = None) -> "Figure":
    """Draw the image at `location`, and beside it a map of each network's integrated gradients."""
    from scipy.ndimage import gaussian_filter

    grey = read_grey(location)
    count = 1 + len(networks)
    height = 3 * min(grey.shape[0] / grey.shape[1], 1) + 0.4
    figure, panels = new_figure(1, count, size=(3 * count, height), ax=ax)
    for panel in panels:
        picture = panel.imshow(grey, cmap="gray", vmin=0, vmax=2 * ZERO_FIELD_GREY)
        panel.set_axis_off()
    panels[0].set_title("The image", fontsize=10)
    for panel, network in zip(panels[1:], networks, strict=True):
        # The sign of one pixel's attribution is noise. Its magnitude shows what the network responds to.
        weight = gaussian_filter(np.abs(network.attribution(location)), network.size / 64)
        panel.imshow(weight, cmap="inferno", vmin=0, alpha=0.7, extent=picture.get_extent())
        panel.set_title(f"Where {network.architecture} looked", fontsize=10)
    return figure
