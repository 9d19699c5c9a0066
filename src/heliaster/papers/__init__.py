"""The four published protocols, each a short recipe made of the subjects' parts."""
