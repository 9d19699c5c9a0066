"""Warn of the assumptions that were made in reading spectra, and refuse options that affected no spectrum."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from heliaster.errors import InputError, warn
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.spectrum import Spectrum

FIXED_LAYOUT = (
    "`columns=` and `wavelength_unit=` have no effect on an archive's own files, such as LAMOST's, because their "
    "columns and units are known"
)
ALREADY_READ = (
    "the options for columns, units, medium and resolution have no effect on a Spectrum object, because that object "
    "has already been read"
)
OUTSIDE_MASK = "a range in `mask=` has no effect, because it lies outside the spectrum's wavelengths"
_REMEDIES = {
    FIXED_LAYOUT: "Leave those options out.",
    ALREADY_READ: "Give those options when you make the Spectrum.",
    OUTSIDE_MASK: "Check that the range is in angstroms.",
}
"""The notes about an option that had no effect, each with the advice to give if it applies to every spectrum."""


def with_fixed_layout(spectrum: Spectrum, instrument: Instrument) -> Spectrum:
    """Return a spectrum from an archive's own file, with a note if the user's columns or unit had to be ignored."""
    if instrument.states_layout:
        spectrum.notes += (FIXED_LAYOUT,)
    return spectrum


def notes_of(spectra: Iterable[Spectrum]) -> list[tuple[str, str]]:
    """Return a pair (note, file name) for every note that was made while the spectra were read."""
    return [(note, spectrum.file or "a spectrum") for spectrum in spectra for note in spectrum.notes]


def refuse_idle_options(notes: Iterable[tuple[str, str]], spectra: int) -> None:
    """Raise an error if an option had no effect on any spectrum. `spectra` is the number of readable spectra."""
    counts = Counter(note for note, _ in notes)
    for note, remedy in _REMEDIES.items():
        if counts[note] >= spectra > 0:
            raise InputError(
                f"{note[0].upper()}{note[1:]}. This is so for every spectrum that you gave. {remedy}"
            )


def report(notes: Sequence[tuple[str, str]], spectra: int) -> None:
    """Give one warning for each distinct note, naming its first file. `spectra` is the number of readable spectra."""
    refuse_idle_options(notes, spectra)
    files_of_note = defaultdict(list)
    for note, file in notes:
        files_of_note[note].append(file)
    for note, (first, *others) in files_of_note.items():
        files = f"{first} and {len(others):,} more" if others else first
        warn(f"{files}: {note}.")
