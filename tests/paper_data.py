"""Simulated regions, laid out as the flare papers' real data is."""

from pathlib import Path

import numpy as np

from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.data.simulation import simulate
from heliaster.flares.images.simulated import write_pictures_of
from heliaster.tables import write_table


def with_ten_keywords(records):
    return records.drop(columns="series").assign(
        AREA_ACR=records["USFLUX"] / 3e19,
        MEANPOT=records["TOTPOT"] / records["USFLUX"] * 500,
        R_VALUE=np.log10(records["TOTUSJH"]),
        SHRGT45=records["ABSNJZH"] / records["TOTUSJH"] * 100,
    )


def write_flare_folder(folder, regions):
    records, events = simulate(regions, start="2011-06-01", days_apart=min(10, 1500 / regions))
    records = with_ten_keywords(records)
    write_table(records, folder / "sharp" / "definitive_96min_2010_2019.parquet")
    write_table(events, folder / "events" / "swpc_flares_2010_2024.csv")
    rows = records.assign(label=(records["TOTPOT"] > 5e23).astype(int))
    tested = rows["HARPNUM"] % 3 == 0
    write_table(rows[~tested], folder / "papers_split" / "train.parquet")
    write_table(rows[tested].sample(frac=1, random_state=0), folder / "papers_split" / "test.parquet")
    return folder


def write_solar_storm2(folder, regions):
    """Write its training set."""
    records = with_ten_keywords(simulate(regions)[0][::12])
    flared = records["TOTPOT"] > records.groupby("HARPNUM")["TOTPOT"].transform("median")
    paths = write_pictures_of(records, flared, folder / "train_jpg_input", suffix=".jpg")
    records = records.assign(label=flared.astype(int)).set_axis([Path(path).name for path in paths])
    records[list(PAPER_KEYWORDS)].to_csv(folder / "train_para_input.txt", sep=" ", header=False)
    records["label"].to_csv(folder / "train_output.txt", sep=" ", header=False)
    return folder
