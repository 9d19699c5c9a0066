"""What the LSTM paper's six methods are made of. Each classifies a window of one region's records."""
