"""Output of ensemble members: as a large table file, and as the inputs of the MSIS atmosphere model."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from pyarrow import csv, parquet

from heliaster.core.files import PathLike, replacing
from heliaster.cycle.space_weather import THREE_HOURLY
from heliaster.tables import check_format

PIECEWISE_FORMATS = (".parquet", ".csv")

_THREE_HOURS = pd.Timedelta(hours=3)


def write_pieces(pieces: Iterator[pd.DataFrame], path: PathLike) -> None:
    """Write a sequence of tables as one Parquet or CSV file, with only one table in memory at a time.

    CSV cells are not quoted, so the tables must not contain free text.
    """
    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    with replacing(path) as draft, draft.open("wb") as file:
        if check_format(path) == ".parquet":
            writer = parquet.ParquetWriter(file, first.schema)
        else:
            file.write((",".join(first.column_names) + "\n").encode())
            options = csv.WriteOptions(include_header=False, quoting_style="none")
            writer = csv.CSVWriter(file, first.schema, write_options=options)
        with writer:
            for table in chain([first], tables):
                writer.write_table(table)


def msis_inputs(days: pd.DataFrame, times: pd.DatetimeIndex) -> dict[str, np.ndarray]:
    """Return the arguments `dates`, `f107s`, `f107as` and `aps` of `pymsis.calculate` for the given UTC `times`.

    `days` must have `f107_obs`, `f107_obs_center81`, `ap` and the three-hourly ap, and begin three days before
    the first time.
    """
    intervals = ((times - days.index[0]) // _THREE_HOURS).to_numpy()
    day = intervals // len(THREE_HOURLY)
    # A row holds the ap of the time's own three hours, and then that of 3, 6, ... 57 hours earlier.
    recent = sliding_window_view(days[THREE_HOURLY].to_numpy(float).ravel(), 20)[intervals - 19, ::-1]
    aps = [
        days["ap"].to_numpy()[day],
        recent[:, :4],
        recent[:, 4:12].mean(axis=1),
        recent[:, 12:].mean(axis=1),
    ]
    return {
        "dates": times.to_numpy(),
        "f107s": days["f107_obs"].to_numpy()[day - 1],  # MSIS takes the flux of the day before
        "f107as": days["f107_obs_center81"].to_numpy()[day],
        "aps": np.column_stack(aps),
    }
