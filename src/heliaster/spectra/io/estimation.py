"""What the flux itself tells of its noise and its resolution, where a file says nothing."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.spectra.io.grid import FWHM_PER_SIGMA

_NOISE_WINDOW, _NOISE_STEP = 201, 50
_LEAST_NOISE = 1e-3
_FINEST_STEP, _CONTINUUM_BOX = 0.2, 50.0  # angstroms
_SLOWEST = 0.35  # radians an angstrom: below this, broad lines and bands hold the power
_BANDS, _FEWEST_PIXELS = 20, 100
_SLOPES = (0.6, 0.9, 1.3, 1.8)
_PIXELS_PER_FWHM = 2.75
_NO_POWER = 1e-3
_RICHEST_IN_LINES = (4000, 5800)  # angstroms


def noise(flux: np.ndarray) -> np.ndarray:
    """Estimate the error of each pixel (spectra, pixels) of flux near 1, as DER_SNR does (Stoehr et al. 2008)."""
    roughness = np.abs(2 * flux[:, 2:-2] - flux[:, :-4] - flux[:, 4:])
    size = min(_NOISE_WINDOW, roughness.shape[1])
    windows = sliding_window_view(roughness, size, axis=1)[:, ::_NOISE_STEP]
    medians = np.maximum(0.6052 * np.sort(windows)[..., size // 2], _LEAST_NOISE)
    between = size // 2 + 2 + _NOISE_STEP // 2 + _NOISE_STEP * np.arange(windows.shape[1] - 1)
    return medians.repeat(np.diff(np.r_[0, between, flux.shape[1]]), axis=1)


def telling_pixels(wavelength: np.ndarray) -> slice:
    """Return the pixels whose resolution matters most: those of the line-rich blue, or else all."""
    blue = slice(*np.searchsorted(wavelength, _RICHEST_IN_LINES))
    return blue if blue.stop - blue.start >= _FEWEST_PIXELS else slice(None)


def line_widths(wavelength: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """Estimate each spectrum's FWHM in angstroms, to about a tenth. NaN means that the flux does not tell.

    A star's lines have power at all frequencies k, which a spectrograph damps by exp(-(k sigma)^2).
    """
    blue = telling_pixels(wavelength)
    pixel = float(np.median(np.diff(wavelength[blue])))
    if len(wavelength) < _FEWEST_PIXELS or pixel > 1 / _SLOWEST:
        return np.full(len(flux), _PIXELS_PER_FWHM * pixel if pixel > 1 / _SLOWEST else np.nan)
    frequencies, counts, powers = _power(flux[:, blue], pixel)
    widths = np.full(len(flux), np.nan)
    # A spectrum that was interpolated to finer pixels has no power, not even noise, beyond its first ones'.
    silent = powers < _NO_POWER * powers[:, :4].mean(axis=1, keepdims=True)
    ends = np.where(silent.any(axis=1), silent.argmax(axis=1), len(counts))
    for end in np.unique(ends[ends > 4]):
        first_pixel = pixel if end == len(counts) else max(pixel, 2.7 / frequencies[end])
        used = frequencies < 2.7 / first_pixel * (1 if first_pixel == pixel else 0.75)
        shape = tuple(frequencies[used]), tuple(counts[used]), first_pixel
        widths[ends == end] = _likeliest_width(np.log(powers[ends == end][:, used]), *shape)
    return widths


def _power(flux: np.ndarray, pixel: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the frequency of each band, the count of frequencies in it, and each spectrum's mean power."""
    from scipy.ndimage import uniform_filter1d

    merged = max(1, min(int(_FINEST_STEP / pixel), flux.shape[1] // _FEWEST_PIXELS))
    flux = flux[:, : flux.shape[1] // merged * merged].reshape(len(flux), -1, merged).mean(axis=2)
    step = pixel * merged
    box = min(round(_CONTINUUM_BOX / step), flux.shape[1])
    lines = np.nan_to_num(flux / uniform_filter1d(uniform_filter1d(flux, box), box) - 1).clip(-1, 0.5)
    power = np.abs(np.fft.rfft(lines * np.sqrt(np.hanning(lines.shape[1])))) ** 2
    frequencies = 2 * np.pi * np.fft.rfftfreq(lines.shape[1], step)
    edges = np.unique(np.searchsorted(frequencies, np.geomspace(_SLOWEST, 0.85 * frequencies[-1], _BANDS)))
    counts = np.diff(edges)
    means = [np.add.reduceat(values, edges, axis=-1)[..., :-1] / counts for values in (frequencies, power)]
    return means[0], counts, means[1] + 1e-30


def _likeliest_width(
    log_powers: np.ndarray, frequencies: tuple[float, ...], counts: tuple[int, ...], pixel: float
) -> np.ndarray:
    widths, shapes, log_prior, precision = _candidates(frequencies, counts, pixel)
    log_powers = log_powers - np.average(log_powers, axis=1, weights=precision)[:, None]
    log_chance = (log_powers * precision) @ shapes.T + log_prior
    chance = np.exp(log_chance - log_chance.max(axis=1, keepdims=True))
    return np.exp(chance @ np.log(widths) / chance.sum(axis=1))


@lru_cache(maxsize=32)
def _candidates(
    frequencies: tuple[float, ...], counts: tuple[int, ...], pixel: float
) -> tuple[np.ndarray, ...]:
    """Return the log power of each trial width, slope and noise, with its weight and that of each band."""
    k, precision = np.array(frequencies), 1 / (0.25**2 + 2 / np.array(counts))
    trials = np.geomspace(max(0.3, 1.5 * pixel), max(10, 4 * pixel), 32), _SLOPES, np.geomspace(1e-5, 30, 32)
    width, slope, floor = (values.reshape(-1, 1) for values in np.meshgrid(*trials))
    shapes = np.log(k**-slope * np.exp(-((k * width / FWHM_PER_SIGMA) ** 2)) + floor)
    shapes -= np.average(shapes, axis=1, weights=precision)[:, None]
    # Where noise hides the lines, the usual sampling of a spectrograph decides.
    usual = np.exp(-0.5 * (np.log(width / max(0.3, _PIXELS_PER_FWHM * pixel)) / 0.15) ** 2)
    log_prior = (np.log(usual + 0.02) - 3 * (slope - 0.8) ** 2)[:, 0]
    return width[:, 0], shapes, log_prior - 0.5 * shapes**2 @ precision, precision
