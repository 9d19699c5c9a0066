"""Magnetograms, all simulated: keywords from pixels, the image cache and the convolutional networks."""

import os
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Job, command, preload

SHARP_SHAPE = (377, 744)  # HARP 377
EPOCHS, BATCH_SIZE, PASSES = 4, 64, 3


def write_pictures(
    folder: Path, count: int, shape: tuple[int, int] = (250, 500), suffix: str = ".jpg"
) -> None:
    """Every second region has a strong inversion line."""
    import pandas as pd

    from heliaster.flares.images.simulated import write_pictures_of

    regions = pd.DataFrame({"HARPNUM": 100_000 + np.arange(count), "T_REC": pd.Timestamp("2031-01-01")})
    write_pictures_of(regions, np.arange(count) % 2 == 1, folder / "images", shape, suffix, seed=1)


def pictures(folder: Path) -> tuple[list[str], np.ndarray]:
    """Return the pictures and their labels."""
    paths = sorted(map(str, (folder / "images").iterdir()))
    return paths, np.arange(len(paths)) % 2


def decode(path: str, size: int) -> np.ndarray:
    from astropy.io import fits
    from PIL import Image

    if path.endswith(".fits"):
        picture = Image.fromarray(
            np.rint(127 + 127 * (fits.getdata(path)[::-1] / 1000).clip(-1, 1)).astype("u1")
        )
    else:
        picture = Image.open(path).convert("L")
    return np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR))


def write_strong_and_weak(folder: Path, count: int, suffix: str) -> None:
    """Every second region is twice as strong, which a network learns within a few steps.

    FITS files hold Rice-compressed hundredths of a gauss, as JSOC's do.
    """
    from astropy.io import fits
    from PIL import Image

    from heliaster.flares.images.decoding import to_grey
    from heliaster.flares.images.simulated import bipolar_region

    (folder / "images").mkdir()
    generator = np.random.default_rng(1)
    for region in range(count):
        path = folder / "images" / f"{region:06}{suffix}"
        gauss = bipolar_region(generator, True, SHARP_SHAPE) / (2 - region % 2)
        if suffix == ".fits":
            image = fits.CompImageHDU((100 * gauss).astype(np.int32))
            image.header["BSCALE"] = 0.01
            image.writeto(path)
        else:
            Image.fromarray(to_grey(gauss)).save(path)


def write_records(folder: Path, count: int) -> None:
    import pandas as pd

    from heliaster.flares.images.simulated import write_vector_record

    write_vector_record(folder / "0", 1, pd.Timestamp("2031-01-01"), SHARP_SHAPE)
    for copy in range(1, count):
        for path in (folder / "0").iterdir():
            os.link(path, folder / path.name.replace("_nrt.1.", f"_nrt.{copy + 1}."))


def astropy_reading(folder: Path, count: int) -> Job:
    from astropy.io import fits

    return lambda: sum(fits.getdata(path).size for path in folder.rglob("*.fits"))


def measuring(folder: Path, count: int) -> Job:
    from heliaster.flares.images.measure import measure_keywords

    preload("fitsio", "joblib")
    return lambda: measure_keywords(folder)


def write_archive(folder: Path, count: int) -> None:
    write_pictures(folder, 100)
    for path in list((folder / "images").iterdir()):
        for copy in range(1, count // 100):
            os.link(path, path.with_name(f"{copy}.{path.name}"))


def decoding_every_pass(folder: Path, count: int) -> Job:
    """Timed on 700 images, and scaled."""
    paths = pictures(folder)[0][:700]
    decode(paths[0], 128)

    def job() -> dict[str, float]:
        start = time.perf_counter()
        np.stack([decode(path, 128) for path in paths])
        return {"seconds": (time.perf_counter() - start) * PASSES * count / len(paths)}

    return job


def caching(folder: Path, count: int) -> Job:
    from heliaster.flares.images.cache import cached_pixels

    paths = pictures(folder)[0]

    def job() -> dict[str, float]:
        for _ in range(PASSES):
            start = time.perf_counter()
            pixels = cached_pixels(paths, 128)
            for rows in np.array_split(np.random.default_rng(0).permutation(count), count // BATCH_SIZE):
                pixels[rows].sum()
        return {"seconds of a later pass": time.perf_counter() - start}

    return job


def plain_timm_loop(folder: Path, count: int) -> Job:
    """Float32, decoding each epoch. It draws the same weights, order and flips, so that losses compare."""
    import timm
    import torch

    preload("astropy.io.fits")
    paths, labels = pictures(folder)

    def job() -> dict[str, float]:
        torch.manual_seed(0)
        network = timm.create_model("resnet34", in_chans=1, num_classes=2, zero_init_last=False)
        optimizer = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9)
        schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 3])
        for epoch in range(EPOCHS):
            generator, losses = np.random.default_rng([0, epoch]), []
            generator.integers(2**63)
            for rows in generator.permutation(count).reshape(-1, BATCH_SIZE):
                images = torch.tensor(np.stack([decode(paths[row], 128) for row in rows])).float()[:, None]
                for axis in (2, 3):
                    chosen = generator.random(BATCH_SIZE) < 0.5
                    images[chosen] = images[chosen].flip(axis)
                logits = network((images - 127) / 32)
                loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels[rows]))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
            schedule.step()
        return {"last loss": float(np.mean(losses))}

    return job


def convolutions_alone(folder: Path, count: int) -> Job:
    """The time that Heliaster's own training spends inside PyTorch's convolutions: the bound on its speed."""
    from torch.profiler import profile

    train = RESNET34(folder, count)

    def job() -> dict[str, float]:
        with profile() as trace:
            train()
        times = (event.self_cpu_time_total for event in trace.key_averages() if "convolution" in event.key)
        return {"seconds": sum(times) / 1e6}

    return job


def training(
    folder: Path, count: int, architecture: str, size: int, epochs: int = EPOCHS, bfloat16: bool = True
) -> Job:
    """Train a network on `count` pictures by the paper's recipe."""
    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork
    from heliaster.networks import devices

    preload("fitsio", "torch._dynamo")
    if not bfloat16:
        devices.has_fast_bfloat16 = lambda device: False
    paths, labels = pictures(folder)

    def job() -> dict[str, float]:
        start = time.perf_counter()
        network = ImageNetwork(architecture, size, epochs, BATCH_SIZE, 0.01, recipe="paper")
        network.fit(paths[:count], labels[:count])
        return {
            "last loss": network.history_.training[-1],
            "images/s": count * epochs / (time.perf_counter() - start),
        }

    return job


def write_regions(folder: Path, count: int) -> None:
    from heliaster.flares.data.simulation import simulate
    from heliaster.flares.images.simulated import write_pictures_of

    records, flares = simulate(count)
    daily = records[::15]
    write_pictures_of(daily, daily["TOTPOT"] > 4e23, folder / "images", (125, 250), ".jpg")
    daily.to_parquet(folder / "sharp.parquet")
    flares.to_parquet(folder / "flares.parquet")


def in_python(folder: Path, count: int) -> Job:
    from heliaster import flares

    preload("torch._dynamo")
    inputs, images = (folder / "sharp.parquet", folder / "flares.parquet"), pictures(folder)[0]

    def job() -> dict[str, float]:
        model = flares.train(*inputs, images=Path(images[0]).parent, method="resnet34", epochs=1)
        start = time.perf_counter()
        flares.forecast(*inputs, images=Path(images[0]).parent, model=model)
        return {"seconds of the forecast": time.perf_counter() - start}

    return job


def by_command(folder: Path, count: int) -> Job:
    inputs = [
        "--sharp",
        folder / "sharp.parquet",
        "--events",
        folder / "flares.parquet",
        "--images",
        folder / "images",
    ]

    def job() -> dict[str, float]:
        command("flares", "train", *inputs, "--method", "resnet34", "--set", "epochs=1", "--out", "m")()
        start = time.perf_counter()
        command("flares", "forecast", *inputs, "--model", "m")()
        return {"seconds of the forecast": time.perf_counter() - start}

    return job


RESNET34 = partial(training, architecture="resnet34", size=128)
CASES = [
    Case(
        "images-keywords",
        "records",
        {"small": 1, "usual": 15, "large": 150},
        {
            "astropy, only reading": astropy_reading,
            "Python": measuring,
            "command": lambda folder, _: command("flares", "keywords", folder, "--out", "k.csv"),
        },
        write_records,
    ),
    Case(
        "images-cache",
        "images",
        {"small": 700, "usual": 7_000, "large": 70_000},
        {"Pillow, every pass": decoding_every_pass, "Python": caching},
        write_archive,
    ),
    *(
        Case(
            f"images-resnet34-{kind}",
            "images",
            {"small": 64, "usual": 320, "large": 3200},
            {
                "plain timm loop": plain_timm_loop,
                "Python": RESNET34,
                "Python, convolutions alone": convolutions_alone,
                "Python, no bfloat16": partial(RESNET34, bfloat16=False),
            },
            partial(write_strong_and_weak, suffix=f".{kind}"),
        )
        for kind in ("jpg", "fits")
    ),
    Case(
        "images-inception-v4",
        "images",
        {"usual": 3 * BATCH_SIZE},
        {"Python": partial(training, architecture="inception_v4", size=512, epochs=1)},
        write_pictures,
        has_peer=False,
    ),
    Case(
        "images-train-forecast",
        "regions",
        {"small": 12, "usual": 40, "large": 400},
        {"Python": in_python, "command": by_command},
        write_regions,
        has_peer=False,
    ),
]
