"""The commands that use the archives, against a loopback server that answers with simulated data after 20 ms.

The peers are the plain loops that people write with drms and requests. They download and do nothing else.
"""

import multiprocessing
import os
from collections.abc import Callable
from pathlib import Path

from benchmarks.case import Case, Contender, Job, command, preload

START, AT = "2021-01-01", "2021-02-10T10:00"
_LATENCY_SECONDS = 0.02


def served(serve: Callable, contender: Contender) -> Contender:
    """Start the archives with the replies that `serve` gives them, in a process that is not the contender's."""

    def set_up(folder: Path, size: int) -> Job:
        context = multiprocessing.get_context("spawn")
        urls = context.SimpleQueue()
        context.Process(target=run_archives, args=(serve, size, urls), daemon=True).start()
        os.environ["HELIASTER_ARCHIVES_URL"] = urls.get()
        return contender(Path("out"), size)

    return set_up


def run_archives(serve: Callable, size: int, urls) -> None:
    from tests.services.loopback import Archives

    archives = Archives()
    archives.latency = _LATENCY_SECONDS
    serve(archives, size)
    urls.put(archives.url)
    archives.serve_forever()


def a_day(archives, regions: int) -> None:
    import pandas as pd

    from tests.outlook import replies

    records, flares, summaries = replies.simulated_sun(regions * 7 // 2, 12 / regions, START, 12_801)
    replies.serve_jsoc(archives, records, pd.Timestamp(AT))
    replies.serve_swpc(archives, flares, summaries, pd.Timestamp(AT))
    replies.serve_silso(archives, pd.Timestamp(AT))


def a_day_at_jsocs_pace(archives, regions: int) -> None:
    """JSOC's recorded replies took about 5 ms a record, and have one every 12 minutes to the simulation's 96."""
    a_day(archives, regions)

    def slowly(reply: Callable) -> Callable:
        def answer(handler):
            records = reply(handler)
            archives.closing.wait(8 * 0.005 * records["count"])
            return records

        return answer

    for pattern, replies in archives.routes:
        if pattern.startswith("sharp_720s_nrt"):
            replies[0] = slowly(replies[0])


def silence(archives, size: int) -> None:
    from tests.services.loopback import stall

    archives.on("", stall)


def some_months(archives, months: int) -> None:
    from tests.outlook import replies

    replies.serve_months(archives, *replies.simulated_sun(31 * months, 1, START, 12_801)[:2])


def any_spectrum(archives, size: int) -> None:
    archives.on("obsid", b"SIMPLE  =".ljust(2880 * 20))


def last_day(months: int) -> str:
    import pandas as pd

    return f"{(pd.Period(START, 'M') + months - 1).end_time:%Y-%m-%d}"


def plain_clients():
    import drms
    import requests

    root = os.environ["HELIASTER_ARCHIVES_URL"]
    server = drms.ServerConfig(
        name="local", cgi_baseurl=f"{root}/jsoc/cgi-bin/ajax/", cgi_jsoc_info="jsoc_info"
    )
    client = drms.Client(server)
    return (
        lambda records, keys: client.query(records, key=list(keys), convert_numeric=False),
        lambda path: requests.get(f"{root}/{path}", timeout=60).content,
    )


def plain_day(out: Path, size: int) -> Job:
    query, get = plain_clients()

    def job() -> None:
        for harp in query("hmi.mharp_720s_nrt[][$]", ["HARPNUM"])["HARPNUM"]:
            query(f"hmi.sharp_720s_nrt[{harp}][]", ["T_REC", "USFLUX"])
        for feed in (
            "edited_events",
            "goes/primary/xray-flares-7-day",
            "solar_regions",
            "solar_probabilities",
        ):
            get(f"swpc/{feed}.json")

    return job


def api_forecast(out: Path, size: int) -> Job:
    from heliaster.flares import load_model
    from heliaster.flares.live import forecast_now

    preload("requests")
    model = load_model()
    return lambda: forecast_now(AT, model=model)


def api_outlook(out: Path, size: int) -> Job:
    from heliaster import outlook

    preload("requests")
    return lambda: outlook.publish(outlook.run(at=AT), out)


def api_later_outlook(out: Path, size: int) -> Job:
    """A second run finds the records in the cache."""
    job = api_outlook(out, size)
    job()
    return job


def page_alone(out: Path, size: int) -> Job:
    """The last week's forecasts for the charts, compiling the templates, and drawing."""
    from heliaster import outlook
    from heliaster.outlook.page import Links, OutlookPage

    found = outlook.run(at=AT)
    return lambda: OutlookPage(found).html(Links())


def bulletin_alone(out: Path, size: int) -> Job:
    """The bulletin's text, with the tables of regions and days and the last week's forecasts that it rests on."""
    from heliaster import outlook
    from heliaster.outlook.publishing.bulletin import bulletin_text

    found = outlook.run(at=AT)
    return lambda: bulletin_text(found)


def plain_months(out: Path, months: int) -> Job:
    import pandas as pd

    from heliaster.flares.fetch.records import RECORD_KEYWORDS

    query, get = plain_clients()
    out.mkdir()

    def job() -> None:
        for month in pd.period_range(START, periods=months, freq="M"):
            records = f"hmi.sharp_720s[][{month.start_time:%Y.%m.%d}_00:00:00_TAI/{month.days_in_month}d@96m]"
            query(records, RECORD_KEYWORDS).to_csv(out / f"{month}.csv")
        for day in pd.date_range(
            pd.Timestamp(START) - pd.Timedelta("30D"), pd.Timestamp(last_day(months)) + pd.Timedelta("4D")
        ):
            (out / f"{day:%Y%m%d}.txt").write_bytes(get(f"ngdc/{day:%Y%m%d}events.txt"))

    return job


def api_months(out: Path, months: int) -> Job:
    from heliaster.flares.fetch import fetch

    return lambda: fetch(START, last_day(months), out)


def plain_spectra(out: Path, size: int) -> Job:
    _, get = plain_clients()
    out.mkdir()
    return lambda: [
        (out / f"{obsid}.fits").write_bytes(get(f"lamost/fits?obsid={obsid}")) for obsid in range(size)
    ]


def api_spectra(out: Path, size: int) -> Job:
    from heliaster.spectra.fetch import fetch

    preload("requests")
    return lambda: fetch(range(size), out)


def case(
    name: str, unit: str, sizes: tuple[int, ...], serve: Callable, contenders: dict[str, Contender]
) -> Case:
    labelled = dict(zip(("usual", "small", "large"), sizes, strict=False))
    wrapped = {label: served(serve, contender) for label, contender in contenders.items()}
    return Case(name, unit, labelled, wrapped, has_peer=len(wrapped) > 1)


CASES = [
    case(
        "outlook",
        "regions",
        (15, 2, 150),
        a_day,
        {
            "plain loop, download only": plain_day,
            "Python": api_forecast,
            "command": lambda out, size: command("flares", "forecast", "--at", AT),
            "Python, with the page": api_outlook,
            "command, with the page": lambda out, size: command("outlook", "--at", AT, "--out", out),
        },
    ),
    case(
        "outlook-slow-jsoc",
        "regions",
        (15,),
        a_day_at_jsocs_pace,
        {
            "plain loop, download only": plain_day,
            "Python, with the page": api_outlook,
            "Python, with the page, cached": api_later_outlook,
        },
    ),
    case("outlook-page", "regions", (15, 2, 150), a_day, {"Python": page_alone}),
    case("outlook-bulletin", "regions", (15, 2, 150), a_day, {"Python": bulletin_alone}),
    case(
        "outlook-silent-archives",
        "page",
        (1,),
        silence,
        {"command, with the page": lambda out, size: command("outlook", "--out", out)},
    ),
    case(
        "flares-fetch",
        "months",
        (3, 1, 30),
        some_months,
        {
            "plain loop": plain_months,
            "Python": api_months,
            "command": lambda out, months: command(
                "flares", "fetch", "--from", START, "--to", last_day(months), "--out", out
            ),
        },
    ),
    case(
        "spectra-fetch",
        "spectra",
        (100, 10, 1000),
        any_spectrum,
        {
            "plain loop": plain_spectra,
            "Python": api_spectra,
            "command": lambda out, size: command("spectra", "fetch", *range(size), "--out", out),
        },
    ),
]
