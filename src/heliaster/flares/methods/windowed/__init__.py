"""The LSTM paper's six methods. Each classifies a window of one region's records."""
