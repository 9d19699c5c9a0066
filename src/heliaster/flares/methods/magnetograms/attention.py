"""Plot which pixels of an image weighed most in the scores of the convolutional networks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from heliaster.core.plotting import literal, new_figure
from heliaster.flares.images.decoding import ZERO_FIELD_GREY, read_grey

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

_PANEL_INCHES = 1.6
_LABEL_INCHES = 0.3


def plot_attention(networks: Sequence["ImageNetwork"], images: Sequence[tuple[str, str]]) -> "Figure":
    """Draw the images in a row, and below them one row of integrated gradients for each network.

    `images` holds a title and a file location for each image.
    """
    from scipy.ndimage import gaussian_filter

    rows = 1 + len(networks)
    size = (_PANEL_INCHES * len(images) + _LABEL_INCHES, _PANEL_INCHES * rows + _LABEL_INCHES)
    figure, grid = new_figure(rows, len(images), size=size, squeeze=False)
    for (title, location), panels in zip(images, grid.T, strict=True):
        grey = read_grey(location)
        for panel in panels:
            picture = panel.imshow(grey, cmap="gray", vmin=0, vmax=2 * ZERO_FIELD_GREY)
            panel.set(xticks=[], yticks=[], frame_on=False)
        panels[0].set_title(literal(title), fontsize=8)
        for panel, network in zip(panels[1:], networks, strict=True):
            # The sign of one pixel's attribution is noise. Its magnitude shows what the network responds to.
            weight = gaussian_filter(np.abs(network.attribution(location)), network.size / 64)
            panel.imshow(weight, cmap="inferno", vmin=0, alpha=0.7, extent=picture.get_extent())
    row_names = ["image", *(network.architecture for network in networks)]
    for panel, name in zip(grid[:, 0], row_names, strict=True):
        panel.set_ylabel(name, fontsize=8)
    return figure
