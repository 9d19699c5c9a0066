"""The reproduction of Liang et al. (2020), who forecast sunspots with a multivariate, multi-step LSTM."""
