"""What the page shows beside the forecasts: GOES X-ray flux and SDO's picture of the Sun."""

import io

import numpy as np
import pandas as pd

from heliaster.errors import ServiceError
from heliaster.flares.live.feeds import Fetched, read_feed
from heliaster.services import Session, sdo, swpc
from heliaster.tables import Columns, TableSource, iso, read_table

XRAY_COLUMNS: Columns = {"time": ["time_tag"], "flux": ["xrsb", "xrsb_flux"], "energy": []}

# In this time a spot moves about its own width.
_PICTURE_FRESH_FOR = pd.Timedelta(hours=3)
_PICTURE_PIXELS = 912
_LARGEST_PICTURE_PIXELS = 4096


def read_xrays(source: TableSource) -> pd.DataFrame:
    """Read SWPC's xrays-7-day.json or a table. Return `time` (UTC) and the 0.1-0.8 nm `flux` in W/m2."""
    table = read_table(source, XRAY_COLUMNS)
    table.require("time", "flux", remedy="Give GOES X-ray flux, such as SWPC's xrays-7-day.json.")
    xrays = pd.DataFrame({"time": table.times("time"), "flux": table.numbers("flux")})
    if "energy" in table:
        xrays = xrays[table.text("energy") == "0.1-0.8nm"]
    # In Earth's shadow the flux reads zero.
    return xrays[xrays["flux"].between(1e-9, 1e-2, inclusive="right")].dropna()


def latest_xrays(session: Session) -> Fetched[pd.DataFrame]:
    return read_feed(swpc.xrays, session, lambda cells, _: read_xrays(cells))


def latest_picture(session: Session, at: pd.Timestamp) -> tuple[Fetched[bytes], pd.Timestamp]:
    """Return SDO's white-light disc as a JPEG that ends at the limb, if it is of about `at`, and its time."""
    try:
        taken = pd.Timestamp(sdo.latest_time(session))
        if abs(at - taken) > _PICTURE_FRESH_FOR:
            raise ServiceError(f"SDO's latest picture is of {iso(taken)}, so the Sun is drawn instead.")
        return Fetched(_cropped(sdo.continuum(session, taken)), "SDO/HMI, in white light"), taken
    except ServiceError as error:
        return Fetched(problem=str(error)), pd.NaT


def _cropped(content: bytes) -> bytes:
    """Find the limb in the picture itself, because the disc's size changes through the year."""
    from PIL import Image

    try:
        jpeg_file = Image.open(io.BytesIO(content), formats=["JPEG"])
        if max(jpeg_file.size) > _LARGEST_PICTURE_PIXELS:
            raise ServiceError("SDO's latest picture is larger than expected, so the Sun is drawn instead.")
        # A JPEG is decoded much faster at a fraction of its size.
        jpeg_file.draft("RGB", (_PICTURE_PIXELS, _PICTURE_PIXELS))
        picture = jpeg_file.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        raise ServiceError("SDO's latest picture is damaged, so the Sun is drawn instead.") from None
    bright = np.asarray(picture.getchannel("R")) > 40
    # A caption lies in a corner, so only the middle row and column are looked at.
    across, down = np.flatnonzero(bright[len(bright) // 2]), np.flatnonzero(bright[:, bright.shape[1] // 2])
    spans = [np.ptp(line) if len(line) else 0 for line in (across, down)]
    if not 0.98 * max(spans) < min(spans) > 0.8 * picture.width:
        raise ServiceError("SDO's latest picture does not show the whole disc, so the Sun is drawn instead.")
    limb, jpeg = (across[0], down[0], across[-1] + 1, down[-1] + 1), io.BytesIO()
    picture.resize((_PICTURE_PIXELS,) * 2, box=limb).save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
