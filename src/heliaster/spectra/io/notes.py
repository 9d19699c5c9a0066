"""Tell the user what was assumed in reading spectra, and refuse options that applied to none of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from heliaster.errors import InputError, warn
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.spectrum import Spectrum

FIXED_LAYOUT = "`columns=` and `wavelength_unit=` have no effect on a file in an archive's own layout"
ALREADY_READ = "reading options have no effect on a Spectrum, which has been read already"
OUTSIDE_MASK = (
    "`mask=` has no effect on a spectrum that lacks the wavelengths of one of its ranges, in angstroms"
)


def with_fixed_layout(spectrum: Spectrum, instrument: Instrument) -> Spectrum:
    """Note on a spectrum from an archive's own layout that any options for tables did not apply to it."""
    if instrument.states_layout:
        spectrum.notes += (FIXED_LAYOUT,)
    return spectrum


def notes_of(spectra: Iterable[Spectrum]) -> list[tuple[str, str]]:
    """Return every note with the name of its spectrum."""
    return [(note, spectrum.file or "a spectrum") for spectrum in spectra for note in spectrum.notes]


def refuse_idle_options(notes: Iterable[tuple[str, str]], spectra: int) -> None:
    """Raise an error if an option had no effect on any of that many readable `spectra`."""
    counts = Counter(note for note, _ in notes)
    for note in (FIXED_LAYOUT, ALREADY_READ, OUTSIDE_MASK):
        if counts[note] >= spectra > 0:
            raise InputError(
                f"{note[0].upper()}{note[1:]}, and no other spectrum was given. Check the options."
            )


def report(notes: Sequence[tuple[str, str]], spectra: int) -> None:
    """Give one warning for each kind of note on that many readable `spectra`."""
    refuse_idle_options(notes, spectra)
    files_of_note = defaultdict(list)
    for note, file in notes:
        files_of_note[note].append(file)
    for note, (first, *others) in files_of_note.items():
        warn(f"{first}{f' and {len(others):,} more' if others else ''}: {note}.")
