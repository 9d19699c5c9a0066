"""What is known of a region or a HARP at an issue time, and what followed."""
