"""Add images of active regions to a page, with maps of the pixels that the image networks relied on."""

from collections.abc import Sequence
from typing import Any

from heliaster.reports.page import Page


def add_attention(page: Page, method: Any, images: Sequence[tuple[str, str]], subject: str) -> None:
    """Add a card that shows images above the maps of each convolutional network of a fitted `method`.

    `images` holds a title and a file location for each image. `subject` is a phrase that says which images they are.
    """
    from heliaster.flares.methods.magnetograms.attention import plot_attention

    page.heading("Where the networks looked")
    page.figure(
        plot_attention(method.image_networks(), images),
        f"The top row shows {subject}. In the maps below, brighter pixels weighed more in the network's answer, for "
        "or against a flare (integrated gradients). If the images are magnetograms, white is field towards the "
        "observer, and black is field away from the observer.",
    )
