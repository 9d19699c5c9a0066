"""Add an image of an active region to a page, with maps of the pixels that the image networks relied on."""

from typing import Any

from heliaster.reports.page import Page


def add_attention(page: Page, method: Any, location: str, title: str) -> None:
    """Add the image at `location` beside the map of each convolutional network of a fitted `method`."""
    from heliaster.flares.methods.magnetograms.attention import plot_attention

    page.figure(
        plot_attention(method.image_networks(), location),
        f"{title}. In a magnetogram, white is field towards the observer, and black is field away from it. "
        "In the maps, brighter pixels weighed more in the network's answer, for or against a flare "
        "(integrated gradients).",
    )
