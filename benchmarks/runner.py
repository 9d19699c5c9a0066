"""Time Heliaster beside its peers: each contender in a fresh process, one after another."""

import argparse
import compileall
import contextlib
import fnmatch
import multiprocessing
import os
import pkgutil
import tempfile
import time
from collections.abc import Callable
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

import heliaster
from benchmarks import cases
from benchmarks.case import Case

_NOISY_SECONDS = 2
"""A job that is shorter than this is run three times, and the median counts."""


def all_cases() -> dict[str, Case]:
    names = (module.name for module in pkgutil.iter_modules(cases.__path__))
    return {case.name: case for name in names for case in import_module(f"{cases.__name__}.{name}").CASES}


def run_contender(case: str, contender: str, folder: Path, size: int, reply: Connection) -> None:
    # No run finds another's outputs or cache, or touches the user's.
    os.chdir(own := Path(tempfile.mkdtemp(dir=folder.parent)))
    os.environ.update(HELIASTER_CACHE=str(own / "cache"), HELIASTER_LOG=str(own / "log"))
    job = all_cases()[case].contenders[contender](folder, size)
    start = time.perf_counter()
    notes = job()
    reply.send({"seconds": time.perf_counter() - start} | (notes if isinstance(notes, dict) else {}))
    # Idle joblib workers would keep this process alive for five minutes.
    for child in multiprocessing.active_children():
        child.terminate()


def resident_bytes(process: psutil.Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total


def measure(case: Case, contender: str, folder: Path, size: int) -> tuple[dict[str, float] | None, int]:
    """Return the job's notes, None if it failed, and the sampled peak memory of its processes in bytes."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=run_contender, args=(case.name, contender, folder, size, sender))
    process.start()
    watched, peak = psutil.Process(process.pid), 0
    while process.is_alive():
        peak = max(peak, resident_bytes(watched))
        process.join(0.05)
    return (receiver.recv() if receiver.poll() else None), peak


def typical_run(case: Case, contender: str, folder: Path, size: int) -> tuple[dict[str, float] | None, int]:
    runs = [measure(case, contender, folder, size)]
    if (first := runs[0][0]) and first["seconds"] < _NOISY_SECONDS:
        runs += [measure(case, contender, folder, size) for _ in range(2)]
    if not all(notes for notes, _ in runs):
        return None, 0
    return sorted(runs, key=lambda run: run[0]["seconds"])[len(runs) // 2]


@cache
def prepared(root: Path, prepare: Callable[[Path, int], object] | None, size: int) -> Path:
    """Return a folder of inputs. Cases that write the same ones share it."""
    folder = Path(tempfile.mkdtemp(dir=root))
    if prepare:
        prepare(folder, size)
    return folder


def run_case(case: Case, size: int, only: str, root: Path) -> list[str]:
    """Print a row for each contender, and return those that failed."""
    folder, peer_seconds, failed = prepared(root, case.prepare, size), None, []
    for place, contender in enumerate(case.contenders):
        if not fnmatch.fnmatch(contender, only):
            continue
        notes, peak = typical_run(case, contender, folder, size)
        start = f"| {case.name} | {size:,} {case.unit} | {contender} |"
        if notes is None:
            print(start, "failed | | | |", flush=True)
            failed.append(f"{case.name}: {contender}")
            continue
        seconds = notes.pop("seconds")
        if place == 0 and case.has_peer:
            peer_seconds = seconds
        ratio = f"{peer_seconds / seconds:.1f}x" if peer_seconds else ""
        remarks = ", ".join(
            f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
            for key, value in notes.items()
        )
        print(start, f"{seconds:.3g} | {peak / 1e6:,.0f} | {ratio} | {remarks} |", flush=True)
    return failed


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="case names, with wildcards")
    parser.add_argument("--size", action="append", choices=["small", "usual", "large"], help="default: all")
    parser.add_argument("--only", default="*", help="contender names, with wildcards")
    parser.add_argument("--list", action="store_true", help="name the cases and stop")
    options = parser.parse_args()
    # These pin OpenBLAS to older, slower kernels.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    chosen = [
        case
        for name, case in all_cases().items()
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns)
    ]
    if not chosen:
        parser.error("no case has such a name; --list names them")
    if options.list:
        print("\n".join(case.name for case in chosen))
        return
    # An installed package comes compiled, and a checkout may not be.
    compileall.compile_dir(heliaster.__path__[0], quiet=1)
    print("| case | size | contender | seconds | peak MB | speed against peer | notes |\n" + "|---" * 7 + "|")
    failed = []
    with tempfile.TemporaryDirectory() as root:
        os.environ["HELIASTER_CACHE"] = str(Path(root) / "cache")  # for the preparations
        for case in chosen:
            for label, size in case.sizes.items():
                if options.size is None or label in options.size:
                    failed += run_case(case, size, options.only, Path(root))
    if failed:
        raise SystemExit(f"Failed: {'; '.join(failed)}")
