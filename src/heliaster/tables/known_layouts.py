"""The headers of the tables that well-known archives publish.

In these tables the meaning of each column is certain, so users need not be told how the columns were matched.
The list decides only what is printed. It never changes how a table is read.
"""

from collections.abc import Iterable

from heliaster.tables.columns import key

_LAMOST_IDS = ("obsid", "lmjd", "planid", "spid", "fiberid")
_LAMOST_LABELS = ("teff", "logg", "feh")

# Each entry has the headers that tell the layout apart, and every header that a reader knows by another name.
_HEADERS = {
    "SWPC's flares as a table": "start_time peak_time end_time label noaa_ar obs",
    "SWPC's edited events": "begin_datetime max_datetime end_datetime observatory particulars1 region",
    "SWPC's flares of the last week": "time_tag begin_time max_time end_time max_class",
    "NCEI's flare report": "start_time end_time flare_class xrsb_irrad xrsb_irrad_source active_region",
    "HEK's flares": "event_starttime event_peaktime event_endtime fl_goescls ar_noaanum",
    "HEK's flares through sunpy": "event_date start_time peak_time end_time goes_class noaa_active_region",
    "SolarSoft's latest events": "EName Start Stop Peak GOES_Class",
    "SolarSoft's latest events with regions": "EName Start Stop Peak GOES_Class NOAA_ID",
    "SWPC's solar regions": "observed_date region number_spots spot_class mag_class",
    "SWPC's region summaries": "AR_info_time Nmbr Location Lo Area Z LL NN Mag_Type",
    "SWPC's region summaries as a table": "date region location carrington_longitude spot_class mag_class",
    "Heliaster's example summaries": "date region location spot_class mag_class simulated",
    "SWPC's flare probabilities": "date c_class_1_day m_class_1_day x_class_1_day",
    "CCMC's Flare Scoreboard": "model noaaID prediction_window_start prediction_window_end CPlus MPlus C M X",
    "SWAN-SF": "Timestamp TOTUSJH TOTBSQ EPSZ SHNARN",
    "SWPC's solar cycle indices": "time-tag ssn smoothed_ssn observed_swpc_ssn f10.7",
    "CelesTrak's space weather": "DATE BSRN AP_AVG ISN F10.7_OBS F10.7_ADJ",
    "GFZ's observed flux": "datetime Fobs",
    "GFZ's adjusted flux": "datetime Fadj",
    "LISIRD's radio flux": "time f107_observed f107_adjusted",
    "LAMOST's combined catalogue": " ".join(f"combined_{name}" for name in (*_LAMOST_IDS, *_LAMOST_LABELS)),
    "LAMOST's cross-match": " ".join(
        [
            "obsfits_file",
            *(f"catalogue_{name}" for name in _LAMOST_IDS),
            *(f"stellar_{name}" for name in _LAMOST_LABELS),
        ]
    ),
}
_LAYOUTS = [frozenset(map(key, headers.split())) for headers in _HEADERS.values()]


def is_known_layout(headers: Iterable[str], renamed: Iterable[str]) -> bool:
    """Tell whether a table has all the headers of one archive, and whether the `renamed` headers are among them.

    A column that a user added to an archive's table is therefore still reported, if a reader takes it.
    """
    present = set(map(key, headers))
    taken = set(map(key, renamed))
    return any(taken <= layout <= present for layout in _LAYOUTS)
