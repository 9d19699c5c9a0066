"""Images of active regions: finding and decoding their files, and measuring SHARP keywords in magnetograms."""
