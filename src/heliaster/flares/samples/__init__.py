"""What is known of a region at an issue time, and what followed."""

from heliaster.flares.samples.sampling import (
    STALE_AFTER,
    USABLE_FOR,
    Samples,
    first_in_period,
    samples_at,
    samples_of_records,
    training_samples,
    with_keywords,
)

__all__ = [
    "STALE_AFTER",
    "USABLE_FOR",
    "Samples",
    "first_in_period",
    "samples_at",
    "samples_of_records",
    "training_samples",
    "with_keywords",
]
