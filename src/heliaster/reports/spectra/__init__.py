"""The pages of the spectra commands: the browser of a catalogue, and the scores of an evaluation."""
