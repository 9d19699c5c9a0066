"""The six methods of He et al.'s LSTM paper. Each classifies a time window of one region's SHARP records."""
