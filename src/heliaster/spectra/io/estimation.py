"""Estimate a spectrum's noise and resolution from its flux, for files that state neither."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.spectra.io.grid import FWHM_PER_SIGMA

_NOISE_WINDOW, _NOISE_STEP = 201, 50  # pixels
_MIN_NOISE = 1e-3  # as a fraction of the flux
_FINEST_STEP = 0.2  # angstroms; finer pixels are averaged before the Fourier transform
_CONTINUUM_BOX = 50.0  # angstroms
# In radians per angstrom. At lower frequencies, the star's broad lines and bands dominate the power.
_LOWEST_FREQUENCY = 0.35
_HIGHEST_FREQUENCY = 2.7  # radians per pixel, a little below the Nyquist frequency
_BANDS = 20
_MIN_PIXELS = 100
_SLOPES = (0.6, 0.9, 1.3, 1.8)  # trial exponents of the power law in a star's own power spectrum
_PIXELS_PER_FWHM = 2.75  # the usual sampling of a spectrograph
_NO_POWER = 1e-3  # a band is empty if it has less than this fraction of the power in the lowest bands
_LINE_RICH_RANGE = (4000, 5800)  # angstroms


def noise(flux: np.ndarray) -> np.ndarray:
    """Estimate the standard error of each pixel, for `flux` (spectra, pixels) that is scaled to about 1.

    The estimator is DER_SNR (Stoehr et al. 2008), in sliding windows of 201 pixels::

        error = 0.6052 * median(abs(2 * flux[i] - flux[i - 2] - flux[i + 2]))
    """
    differences = np.abs(2 * flux[:, 2:-2] - flux[:, :-4] - flux[:, 4:])
    size = min(_NOISE_WINDOW, differences.shape[1])
    windows = sliding_window_view(differences, size, axis=1)[:, ::_NOISE_STEP]
    medians = np.sort(windows)[..., size // 2]
    errors = np.maximum(0.6052 * medians, _MIN_NOISE)
    # Each pixel takes the error of the window whose centre is nearest.
    centres = 2 + size // 2 + _NOISE_STEP * np.arange(windows.shape[1])
    boundaries = centres[:-1] + _NOISE_STEP // 2
    pixels_per_window = np.diff(np.r_[0, boundaries, flux.shape[1]])
    return errors.repeat(pixels_per_window, axis=1)


def line_rich_pixels(wavelength: np.ndarray) -> slice:
    """Return the pixels from 4,000 to 5,800 angstroms, where resolution matters most, or all if few lie there."""
    blue = slice(*np.searchsorted(wavelength, _LINE_RICH_RANGE))
    return blue if blue.stop - blue.start >= _MIN_PIXELS else slice(None)


def line_widths(wavelength: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """Estimate each spectrum's resolution, as the FWHM of an unresolved line in angstroms, to about 10%.

    A star's lines have Fourier power at all frequencies k. A spectrograph with a Gaussian line profile of width
    sigma damps that power, and noise adds a constant. So this model is fitted to the power spectrum::

        power(k) = scale * (k ** -slope * exp(-(k * sigma) ** 2) + noise_floor)

    `wavelength` is (pixels,) in angstroms, and `flux` is (spectra, pixels). The result is (spectra,), with NaN
    where the flux allows no estimate.
    """
    blue = line_rich_pixels(wavelength)
    pixel = float(np.median(np.diff(wavelength[blue])))
    if pixel > 1 / _LOWEST_FREQUENCY:  # such coarse pixels leave no frequencies to fit
        return np.full(len(flux), _PIXELS_PER_FWHM * pixel)
    widths = np.full(len(flux), np.nan)
    if len(wavelength) < _MIN_PIXELS:
        return widths
    frequencies, counts, powers = _power_spectra(flux[:, blue], pixel)
    # A spectrum that was interpolated to finer pixels has no power, not even from noise, beyond the Nyquist
    # frequency of its original pixels. Its first empty band therefore gives the size of those pixels.
    empty = powers < _NO_POWER * powers[:, :4].mean(axis=1, keepdims=True)
    first_empty = np.where(empty.any(axis=1), empty.argmax(axis=1), len(counts))
    for band in np.unique(first_empty[first_empty > 4]):
        original_pixel = pixel if band == len(counts) else max(pixel, _HIGHEST_FREQUENCY / frequencies[band])
        margin = 1 if original_pixel == pixel else 0.75
        used = frequencies < _HIGHEST_FREQUENCY / original_pixel * margin
        rows = first_empty == band
        log_powers = np.log(powers[rows][:, used])
        widths[rows] = _fit_widths(log_powers, tuple(frequencies[used]), tuple(counts[used]), original_pixel)
    return widths


def _power_spectra(flux: np.ndarray, pixel: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the Fourier power of the spectral lines, averaged in logarithmically spaced frequency bands.

    `pixel` is the pixel size in angstroms. The results are each band's mean frequency (bands,) in radians per
    angstrom, the number of frequencies in each band (bands,), and the mean power (spectra, bands).
    """
    from scipy.ndimage import uniform_filter1d

    pixels_per_bin = max(1, min(int(_FINEST_STEP / pixel), flux.shape[1] // _MIN_PIXELS))
    bins = flux.shape[1] // pixels_per_bin
    flux = flux[:, : bins * pixels_per_bin].reshape(len(flux), bins, pixels_per_bin).mean(axis=2)
    step = pixel * pixels_per_bin

    box = min(round(_CONTINUUM_BOX / step), bins)
    continuum = uniform_filter1d(uniform_filter1d(flux, box), box)
    lines = np.nan_to_num(flux / continuum - 1).clip(-1, 0.5)
    taper = np.sqrt(np.hanning(bins))
    power = np.abs(np.fft.rfft(lines * taper)) ** 2
    frequencies = 2 * np.pi * np.fft.rfftfreq(bins, step)

    edge_frequencies = np.geomspace(_LOWEST_FREQUENCY, 0.85 * frequencies[-1], _BANDS)
    edges = np.unique(np.searchsorted(frequencies, edge_frequencies))
    counts = np.diff(edges)
    band_frequencies = np.add.reduceat(frequencies, edges)[:-1] / counts
    band_powers = np.add.reduceat(power, edges, axis=1)[:, :-1] / counts
    return band_frequencies, counts, band_powers + 1e-30  # the offset keeps the logarithm finite


def _fit_widths(
    log_powers: np.ndarray, frequencies: tuple[float, ...], counts: tuple[int, ...], pixel: float
) -> np.ndarray:
    """Return each spectrum's FWHM in angstroms: the geometric mean of the trial widths, weighted by posterior."""
    widths, log_models, log_offsets, precision = _trial_models(frequencies, counts, pixel)
    # Subtracting the mean removes the unknown scale of the power.
    log_powers = log_powers - np.average(log_powers, axis=1, weights=precision)[:, None]
    log_posterior = (log_powers * precision) @ log_models.T + log_offsets
    posterior = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
    return np.exp(posterior @ np.log(widths) / posterior.sum(axis=1))


@lru_cache(maxsize=32)
def _trial_models(
    frequencies: tuple[float, ...], counts: tuple[int, ...], pixel: float
) -> tuple[np.ndarray, ...]:
    """Return the model power spectrum of `line_widths` for a grid of trial widths, slopes and noise floors.

    The results are each trial's FWHM (trials,), its log power with the mean removed (trials, bands), the terms of
    its log posterior that do not depend on the data (trials,), and the inverse variance of each band's log power.
    """
    k = np.array(frequencies)
    precision = 1 / (0.25**2 + 2 / np.array(counts))
    trial_widths = np.geomspace(max(0.3, 1.5 * pixel), max(10, 4 * pixel), 32)
    trial_floors = np.geomspace(1e-5, 30, 32)
    trials = np.meshgrid(trial_widths, _SLOPES, trial_floors)
    width, slope, noise_floor = (values.reshape(-1, 1) for values in trials)
    damping = np.exp(-((k * width / FWHM_PER_SIGMA) ** 2))
    log_models = np.log(k**-slope * damping + noise_floor)
    log_models -= np.average(log_models, axis=1, weights=precision)[:, None]
    # Where noise hides the lines, this prior draws the width towards the usual sampling of a spectrograph.
    usual_width = max(0.3, _PIXELS_PER_FWHM * pixel)
    width_prior = np.exp(-0.5 * (np.log(width / usual_width) / 0.15) ** 2) + 0.02
    log_prior = (np.log(width_prior) - 3 * (slope - 0.8) ** 2)[:, 0]
    return width[:, 0], log_models, log_prior - 0.5 * log_models**2 @ precision, precision
