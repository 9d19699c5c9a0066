"""What every subject shares: files, the base of methods, model files, parallel work, plots and messages."""
