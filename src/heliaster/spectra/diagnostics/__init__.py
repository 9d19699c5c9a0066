"""The errors and quality flags of measured stellar labels, and how they are learned."""
