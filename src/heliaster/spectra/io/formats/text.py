"""Delimited text, with a header, a commented header, a row of units or nothing but numbers."""

import re

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io import estimation
from heliaster.spectra.io.formats.columns import NOISE, chosen_names, standard_names
from heliaster.spectra.io.spectrum import Instrument
from heliaster.spectra.io.wavelengths import MIN_PIXELS
from heliaster.tables import Table, choice, parse_table
from heliaster.tables.spelling import ANY_NUMBER

_SEPARATORS = (";", "|", ",", "\t", " ")
_PREAMBLE_LINES = 2000
_UNNAMED = "third"
_COUNTING = ([["0"], ["1"]], [["1"], ["2"]])


def parse(file: str, text: str, instrument: Instrument) -> tuple[Table, dict[str, str]]:
    """Return the columns by standard name, and their labels as typed."""
    lines = text.split("\n", _PREAMBLE_LINES)[:_PREAMBLE_LINES]
    first, separator = _first_row(file, lines)
    count = len(_split(lines[first], separator))
    labels = _header(lines[:first], separator, count, list(instrument.columns.values()))
    counts_pixels = [_split(line, separator)[:1] for line in lines[first : first + 2]] in _COUNTING
    labels[0] = "" if counts_pixels else labels[0]
    names = dict.fromkeys(range(count), "") | _roles(file, labels, instrument)
    header = separator.join(name or f"unused{place}" for place, name in names.items())
    body = text[sum(len(line) + 1 for line in lines[:first]) :]
    body = re.sub(r"(?m)^[ \t]*#.*", "", body) if "#" in body else body
    table = parse_table(f"{header}\n{body}", file, dict.fromkeys(filter(None, names.values()), ()))
    if _UNNAMED in table:
        table.frame = table.frame.rename(columns={_UNNAMED: _kind_of_noise(table)})
    return table, {name: labels[place] for place, name in names.items() if name}


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":  # a unit in brackets belongs to the name before it
        return re.findall(r"\"[^\"]*\"|[^\s(\[]+(?:\s*[(\[][^)\]]*[)\]])?|\S+", line)
    line = re.sub(r'"[^"]*"', lambda quoted: quoted[0].replace(separator, ""), line)
    return [cell.strip() for cell in re.split(rf"\{separator}(?![^(\[]*[)\]])", line)]


def _first_row(file: str, lines: list[str]) -> tuple[int, str]:
    """Find the first line that is mostly numbers, and the separator that makes the most of it so."""
    for place, line in enumerate(lines):
        shares = {}
        for separator in _SEPARATORS if line.lstrip()[:1] != "#" and len(line) < 2000 else ():
            numbers = [
                bool(ANY_NUMBER.fullmatch(cell.strip('"'))) for cell in _split(line, separator) if cell
            ]
            if sum(numbers) >= 2:
                shares[separator] = sum(numbers) / len(numbers)
        if max(shares.values(), default=0) >= 0.5:
            return place, max(shares, key=shares.__getitem__)
    raise InputError(f"{file}: holds no rows of wavelength and flux. Check that it is a spectrum.")


def _header(preamble: list[str], separator: str, count: int, chosen: list[str]) -> list[str]:
    """Return a label for each column. With no line that names one, they are their numbers."""
    rows = [[cell.strip('"') for cell in _split(line.lstrip("#%!;\\ "), separator)] for line in preamble]

    def known(row: list[str]) -> int:
        named = [name for name in chosen if name in row and not name.isdecimal()]
        return (len(row) in (count, count - 1)) * (len(standard_names(row)) + len(named))

    best = max(reversed(rows), key=known, default=[])
    if not known(best):
        return [str(place + 1) for place in range(count)]
    return [""] * (count - len(best)) + best  # R gives its row names no label


def _roles(file: str, labels: list[str], instrument: Instrument) -> dict[int, str]:
    """Up to three columns that no name explains are, in order, wavelength, flux and perhaps noise."""
    roles = {labels.index(label): name for name, label in chosen_names(file, labels, instrument).items()}
    lacking = [name for name in ("wavelength", "flux") if name not in roles.values()]
    if "loglam" in roles.values() and "wavelength" in lacking:
        lacking.remove("wavelength")
    given = [place for place, label in enumerate(labels) if label]
    if len(given) <= 3:
        unnamed = [_UNNAMED] * (labels[-1] == "3" and not {*roles.values(), *instrument.columns} & {*NOISE})
        return roles | dict(
            zip([place for place in given if place not in roles], lacking + unnamed, strict=False)
        )
    if lacking:
        raise InputError(
            f"{file}: of its {len(labels)} columns, none is named {lacking[0]}. Give its name or number with "
            f"{choice(lacking[0])}."
        )
    return roles


def _kind_of_noise(table: Table) -> str:
    """Tell errors from variances, inverse variances and anything else, by the scatter of the flux."""
    try:
        flux, third = (table.numbers(name).to_numpy() for name in ("flux", _UNNAMED))
    except InputError:
        return _UNNAMED
    with np.errstate(all="ignore"):
        good = np.isfinite(flux) & (flux != 0) & (third > 0)
        if good.sum() < MIN_PIXELS:
            return _UNNAMED
        unit, typical = np.abs(flux[good]).mean(), np.median(third[good])
        scatter = unit * np.median(estimation.noise(flux[good][None] / unit))
        errors = {"flux_err": typical, "variance": typical**0.5, "ivar": typical**-0.5}
        # Lines add to the scatter, and errors are by far the commonest third column.
        misfit = {
            name: abs(np.log(error / scatter / 0.8)) - 0.5 * (name == "flux_err")
            for name, error in errors.items()
        }
    best = min(misfit, key=misfit.__getitem__)
    return best if misfit[best] < 1.5 else _UNNAMED
