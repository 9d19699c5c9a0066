"""The flare methods and their comparison, on simulated regions. They time the code and say nothing of skill."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Contender, Job, command, preload

RECORDS_PER_REGION = 180
EPOCHS, BATCH, POSITIVE_WEIGHT = 4, 256, 3.0
KEYWORDS = ["TOTUSJH", "TOTPOT", "TOTUSJZ", "ABSNJZH", "SAVNCPP", "USFLUX"]


def write_inputs(folder: Path, records: int) -> None:
    from heliaster.flares.data.simulation import simulate

    sharp, events = simulate(records // RECORDS_PER_REGION, seed=records)
    sharp.to_parquet(folder / "sharp.parquet")
    events.to_parquet(folder / "events.parquet")


def _inputs(folder: Path) -> tuple[Path, Path]:
    return folder / "sharp.parquet", folder / "events.parquet"


def _command(name: str, folder: Path, *options: object) -> Job:
    sharp, events = _inputs(folder)
    return command("flares", name, "--sharp", sharp, "--events", events, *options)


def _plain_windows(folder: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return windows, labels and HARPs as people make them: region by region, each window a copy."""
    import pandas as pd

    sharp, events = map(pd.read_parquet, _inputs(folder))
    strong = events[events["goes_class"].str[0].isin(["M", "X"])]
    windows, labels = [], []
    for _, region in sharp.groupby("HARPNUM"):
        values = np.log10(region[KEYWORDS].to_numpy(np.float32))
        padded = np.concatenate([values[:1].repeat(15, axis=0), values])
        windows += [padded[row : row + 16] for row in range(len(values))]
        starts = strong.loc[strong["noaa_ar"] == region["NOAA_ARS"].iloc[0], "start"].to_numpy()
        hours = (starts - region["T_REC"].to_numpy()[:, None]) / np.timedelta64(1, "h")
        labels.append(((hours > 0) & (hours <= 48)).any(axis=1))
    return np.stack(windows), np.concatenate(labels), sharp["HARPNUM"].to_numpy()


def plain_windows(folder: Path, records: int) -> Job:
    preload("pandas")
    return lambda: {"positives": int(_plain_windows(folder)[1].sum())}


def windows(folder: Path, records: int) -> Job:
    from heliaster import flares
    from heliaster.flares.features.labels import M48, region_labels
    from heliaster.flares.features.samples import samples_of_records
    from heliaster.flares.features.windows import Windows

    def job() -> dict[str, int]:
        sharp, events = _inputs(folder)
        samples = samples_of_records(flares.read_sharp(sharp))
        Windows.of(samples, KEYWORDS)
        return {"positives": int(np.nansum(region_labels(samples.table, flares.read_events(events), [M48])))}

    return job


def _lstm_data(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return standardised windows and labels, to train on and to validate on."""
    sequences, labels, harps = _plain_windows(folder)
    sequences = (sequences - sequences.mean(axis=(0, 1))) / sequences.std(axis=(0, 1))
    return [(sequences[part], np.float32(labels[part])) for part in (harps % 5 > 0, harps % 5 == 0)]


def _lstm_notes(logits: np.ndarray, labels: np.ndarray, trained: int, seconds: float) -> dict[str, float]:
    loss = np.where(labels == 1, POSITIVE_WEIGHT * np.logaddexp(0, -logits), np.logaddexp(0, logits)).mean()
    return {
        "seconds": seconds,
        "samples/s": round(trained * EPOCHS / seconds),
        "validation loss": float(loss),
    }


def keras_lstm(policy: str) -> Contender:
    def contender(folder: Path, records: int) -> Job:
        import keras

        keras.utils.set_random_seed(0)
        keras.mixed_precision.set_global_policy(policy)
        training, validation = _lstm_data(folder)
        layers = keras.layers
        network = keras.Sequential(
            [
                keras.Input((16, len(KEYWORDS))),
                *(layers.LSTM(128, return_sequences=True), layers.Dropout(0.5)),
                *(layers.LSTM(128), layers.Dropout(0.5)),
                layers.Dense(1, dtype="float32"),
            ]
        )
        network.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
        weights = [np.where(labels == 1, POSITIVE_WEIGHT, 1) for _, labels in (training, validation)]

        def job() -> dict[str, float]:
            start = time.perf_counter()
            network.fit(
                *training,
                BATCH,
                EPOCHS,
                verbose=0,
                sample_weight=weights[0],
                validation_data=(*validation, weights[1]),
                callbacks=[keras.callbacks.EarlyStopping(patience=EPOCHS, restore_best_weights=True)],
            )
            seconds = time.perf_counter() - start
            logits = network.predict(validation[0], BATCH, verbose=0)[:, 0]
            return _lstm_notes(logits, validation[1], len(training[1]), seconds)

        return job

    return contender


def lstm(folder: Path, records: int, without: str = "") -> Job:
    """Train our network, perhaps `without` its own "dropout" or the "allocator" setting, to show their gain."""
    import torch

    from heliaster.flares.features.windows import Windows
    from heliaster.flares.methods.estimators import estimator_scores
    from heliaster.flares.methods.windowed.lstm import LSTM
    from heliaster.networks import training as loop

    preload("torch._dynamo")  # the optimiser imports it
    training, validation = (
        (Windows(sequences.reshape(-1, len(KEYWORDS)), np.arange(len(labels) * 16).reshape(-1, 16)), labels)
        for sequences, labels in _lstm_data(folder)
    )
    settings = {"epochs": EPOCHS, "patience": EPOCHS, "batch_size": BATCH, "positive_weight": POSITIVE_WEIGHT}
    network = LSTM(**settings).make_estimator()
    if without == "dropout":
        network._drop_half = lambda values: torch.nn.functional.dropout(values, 0.5, network.training)
    if without == "allocator":
        loop.keep_freed_memory = lambda: None

    def job() -> dict[str, float]:
        start = time.perf_counter()
        network.fit(*training, validation)
        seconds = time.perf_counter() - start
        return _lstm_notes(estimator_scores(network, validation[0]), validation[1], len(training[1]), seconds)

    return job


def entropy_cart(folder: Path, records: int) -> Job:
    """Not C4.5, but the compiled tree that usually stands in for it."""
    from sklearn.tree import DecisionTreeClassifier

    sequences, labels, _ = _plain_windows(folder)
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    return lambda: {"nodes": tree.fit(sequences.reshape(len(labels), -1), labels).tree_.node_count}


def c45(folder: Path, records: int) -> Job:
    from heliaster.flares.methods.windowed.c45_tree import fit_c45

    sequences, labels, _ = _plain_windows(folder)
    return lambda: {"nodes": len(fit_c45(sequences.reshape(len(labels), -1), labels).value)}


def plain_comparison(folder: Path, records: int) -> Job:
    """Five folds of two methods, and a bootstrap by region that is timed on 20 of its 1,000 draws and scaled."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import balanced_accuracy_score, brier_score_loss, roc_auc_score
    from sklearn.model_selection import GroupKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from xgboost import XGBClassifier

    def job() -> dict[str, float]:
        start = time.perf_counter()
        sequences, labels, harps = _plain_windows(folder)
        inputs = sequences.reshape(len(labels), -1)
        methods = [
            make_pipeline(StandardScaler(), LogisticRegression(C=0.01)),
            XGBClassifier(max_depth=4, learning_rate=0.1, max_bin=64),
        ]
        predictions = [
            cross_val_predict(method, inputs, labels, groups=harps, cv=GroupKFold(), method="predict_proba")[
                :, 1
            ]
            for method in methods
        ]
        fitted = time.perf_counter()
        regions = np.arange(len(labels)).reshape(-1, RECORDS_PER_REGION)
        for draw in range(20):
            rows = np.random.default_rng(draw).choice(regions, len(regions)).ravel()
            for probability in predictions:
                roc_auc_score(labels[rows], probability[rows])
                brier_score_loss(labels[rows], probability[rows])
                balanced_accuracy_score(labels[rows], probability[rows] > labels.mean())
        return {
            "seconds": fitted - start + 50 * (time.perf_counter() - fitted),
            "before the bootstrap": fitted - start,
        }

    return job


def compare_api(folder: Path, records: int) -> Job:
    from heliaster import flares

    preload("xgboost")
    return lambda: len(flares.compare(*_inputs(folder), ["logistic", "xgboost"], split="regions").scores)


def compare_command(folder: Path, records: int) -> Job:
    return _command("compare", folder, "--method", "logistic,xgboost", "--split", "regions")


def compare_by_region(folder: Path, records: int) -> Job:
    options = ("--method", "logistic,xgboost", "--split", "regions", "--by", "region", "--every", "96min")
    return _command("compare", folder, *options)


def plain_ranking(folder: Path, records: int) -> Job:
    from xgboost import XGBClassifier

    def job() -> None:
        sequences, labels, _ = _plain_windows(folder)
        booster = XGBClassifier().fit(sequences[:, -1], labels).get_booster()
        for measure in ("weight", "gain", "cover"):
            booster.get_score(importance_type=measure)

    return job


def rank_api(folder: Path, records: int) -> Job:
    from heliaster import flares

    preload("xgboost")
    return lambda: flares.rank(*_inputs(folder)).selected


def rank_command(folder: Path, records: int) -> Job:
    return _command("rank", folder)


def plain_table(folder: Path, records: int) -> Job:
    """Windows and labels as in `flare-windows`, and each region's flares of the last day and week."""
    import pandas as pd

    def job() -> dict[str, int]:
        sharp, events = map(pd.read_parquet, _inputs(folder))
        counts = []
        for _, region in sharp.groupby("HARPNUM"):
            own = events[events["noaa_ar"] == region["NOAA_ARS"].iloc[0]]
            days = (region["T_REC"].to_numpy()[:, None] - own["peak"].to_numpy()) / np.timedelta64(1, "D")
            kinds = [
                own["goes_class"].str[0].isin(list(letters)).to_numpy() for letters in ("CMX", "MX", "X")
            ]
            counts.append(
                [((days >= 0) & (days < span) & kind).sum(axis=1) for span in (1, 7) for kind in kinds]
            )
        sharp.assign(label=_plain_windows(folder)[1]).join(pd.DataFrame(np.hstack(counts).T))
        return {"cases": len(sharp)}

    return job


def table_api(folder: Path, records: int) -> Job:
    from heliaster import flares

    preload("scipy.sparse.csgraph")

    def job() -> dict[str, int]:
        trial = flares.make_trial(*_inputs(folder), split="regions")
        trial.windows()
        return {"cases": len(trial.table())}

    return job


def table_command(folder: Path, records: int) -> Job:
    return _command("compare", folder, "--split", "regions", "--export", "cases.parquet")


def write_instances(folder: Path, count: int) -> None:
    """Lay simulated regions out as a partition of SWAN-SF: 12 hours of 55 columns, a file for each hour."""
    import pandas as pd

    from heliaster.flares.data.simulation import simulate

    for harp, region in simulate(count // 50, seed=count)[0].groupby("HARPNUM"):
        times = pd.date_range(region["T_REC"].iloc[0], periods=305, freq="12min", name="Timestamp")
        others = pd.DataFrame(np.random.default_rng(harp).random((305, 48)), times).add_prefix("OTHER")
        rows = region[KEYWORDS].iloc[np.arange(305) // 8].set_axis(times).join(others)
        header, *lines = rows.to_csv(sep="\t").splitlines(keepends=True)
        kind, label = ("FL", "M1.0@1_Primary") if harp % 2 else ("NF", "FQ")
        (folder / "partition1" / kind).mkdir(parents=True, exist_ok=True)
        for first in range(0, 250, 5):
            name = f"{label}_ar{harp}_s{times[first]:%Y-%m-%dT%H_%M_%S}_e{times[first + 59]:%Y-%m-%dT%H_%M_%S}.csv"
            (folder / "partition1" / kind / name).write_text(header + "".join(lines[first : first + 60]))


def plain_instances(folder: Path, count: int) -> Job:
    import pandas as pd

    def job() -> dict[str, int]:
        windows = [pd.read_csv(path, sep="\t", usecols=KEYWORDS).to_numpy() for path in folder.rglob("*.csv")]
        return {"cases": len(np.stack(windows))}

    return job


def instances_api(folder: Path, count: int) -> Job:
    from heliaster import flares

    preload("scipy.sparse.csgraph", "joblib")
    return lambda: {"cases": len(flares.make_trial(folder, folds=2, split="regions").windows(60, "12min"))}


def instances_command(folder: Path, count: int) -> Job:
    options = ["--split", "regions", "--folds", 2, "--export", "w.npz", "--steps", 60, "--cadence", "12min"]
    return command("flares", "compare", "--sharp", folder, *options)


def _case(name: str, usual: int, contenders: dict[str, Contender]) -> Case:
    sizes = {"small": usual // 10, "usual": usual, "large": usual * 10}
    return Case(name, "records", sizes, contenders, write_inputs)


CASES = [
    _case("flare-windows", 120_000, {"pandas by region": plain_windows, "Python": windows}),
    _case(
        "flare-lstm",
        54_000,
        {
            "keras": keras_lstm("float32"),
            "keras bfloat16": keras_lstm("mixed_bfloat16"),
            "Python": lstm,
            "Python, PyTorch's dropout": partial(lstm, without="dropout"),
            "Python, no allocator setting": partial(lstm, without="allocator"),
        },
    ),
    _case(
        "flare-trial",
        120_000,
        {"pandas by region": plain_table, "Python": table_api, "command": table_command},
    ),
    Case(
        "flare-swan-sf",
        "instances",
        {"small": 200, "usual": 2_000, "large": 20_000},
        {"pandas, file by file": plain_instances, "Python": instances_api, "command": instances_command},
        write_instances,
    ),
    _case("flare-c45", 18_000, {"scikit-learn entropy CART": entropy_cart, "Python": c45}),
    _case(
        "flare-compare",
        36_000,
        {
            "scikit-learn": plain_comparison,
            "Python": compare_api,
            "command": compare_command,
            "command, by region": compare_by_region,
        },
    ),
    _case(
        "flare-rank",
        36_000,
        {"pandas and xgboost": plain_ranking, "Python": rank_api, "command": rank_command},
    ),
]
