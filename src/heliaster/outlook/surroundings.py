"""The observations that the page shows beside the forecasts: GOES X-ray flux and SDO's picture of the Sun."""

import io

import numpy as np
import pandas as pd

from heliaster.errors import ServiceError
from heliaster.flares.live.feeds import Fetched, read_feed
from heliaster.services import Session, sdo, swpc
from heliaster.tables import Columns, TableSource, iso, read_table

XRAY_COLUMNS: Columns = {"time": ["time_tag"], "flux": ["xrsb", "xrsb_flux"], "energy": []}

# In this time the Sun's rotation moves a sunspot by about its own width.
_PICTURE_FRESH_FOR = pd.Timedelta(hours=3)
_PICTURE_PIXELS = 912
_LARGEST_PICTURE_PIXELS = 4096
# The red channel, from 0 to 255, is above this level on the disk and below it in the sky.
_DISK_BRIGHTNESS = 40


def read_xrays(source: TableSource) -> pd.DataFrame:
    """Read GOES X-ray flux from SWPC's xrays-7-day.json or from a table.

    The result has the columns `time` (UTC) and `flux` (0.1-0.8 nm, in W/m²).
    """
    table = read_table(source, XRAY_COLUMNS)
    table.require("time", "flux", remedy="Give GOES X-ray flux, such as SWPC's xrays-7-day.json.")
    xrays = pd.DataFrame({"time": table.times("time"), "flux": table.numbers("flux")})
    if "energy" in table:
        xrays = xrays[table.text("energy") == "0.1-0.8nm"]
    # In Earth's shadow the flux reads zero.
    return xrays[xrays["flux"].between(1e-9, 1e-2, inclusive="right")].dropna()


def latest_xrays(session: Session) -> Fetched[pd.DataFrame]:
    """Download the last week's GOES X-ray flux from SWPC. A failure is reported in the result's `problem`."""
    return read_feed(swpc.xrays, session, lambda cells, _: read_xrays(cells))


def latest_picture(session: Session, at: pd.Timestamp) -> tuple[Fetched[bytes], pd.Timestamp]:
    """Download SDO's latest white-light picture. Return it as a JPEG cropped at the limb, and its time.

    A picture that was taken more than 3 hours from `at` is not used, and the result's `problem` says so.
    """
    try:
        taken = pd.Timestamp(sdo.latest_time(session))
        if abs(at - taken) > _PICTURE_FRESH_FOR:
            raise ServiceError(
                f"SDO's latest picture is of {iso(taken)}, which is too far from the issue time, "
                "so the page shows a plain disk."
            )
        return Fetched(_cropped(sdo.continuum(session, taken)), "SDO/HMI, in white light"), taken
    except ServiceError as error:
        return Fetched(problem=str(error)), pd.NaT


def _cropped(content: bytes) -> bytes:
    """Crop a JPEG of the Sun at the limb, and scale it to the size that the page needs."""
    from PIL import Image

    try:
        jpeg_file = Image.open(io.BytesIO(content), formats=["JPEG"])
        if max(jpeg_file.size) > _LARGEST_PICTURE_PIXELS:
            raise ServiceError(
                "SDO's latest picture has more pixels than expected, so the page shows a plain disk."
            )
        # A JPEG is decoded much faster at a fraction of its size.
        jpeg_file.draft("RGB", (_PICTURE_PIXELS, _PICTURE_PIXELS))
        picture = jpeg_file.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        raise ServiceError("SDO's latest picture is damaged, so the page shows a plain disk.") from None
    # The limb is found in the picture itself, because the disk's apparent size changes through the year.
    bright = np.asarray(picture.getchannel("R")) > _DISK_BRIGHTNESS
    # SDO prints a caption in a corner, so only the middle row and the middle column are searched.
    across = np.flatnonzero(bright[picture.height // 2])
    down = np.flatnonzero(bright[:, picture.width // 2])
    diameters = [np.ptp(line) if len(line) else 0 for line in (across, down)]
    is_round = min(diameters) > 0.98 * max(diameters)
    fills_picture = min(diameters) > 0.8 * picture.width
    if not (is_round and fills_picture):
        raise ServiceError(
            "SDO's latest picture does not show the whole disc, so the page shows a plain disk."
        )
    limb_box = (across[0], down[0], across[-1] + 1, down[-1] + 1)
    jpeg = io.BytesIO()
    picture.resize((_PICTURE_PIXELS, _PICTURE_PIXELS), box=limb_box).save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
