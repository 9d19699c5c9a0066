"""The multimodal paper's networks, and their fusion."""
