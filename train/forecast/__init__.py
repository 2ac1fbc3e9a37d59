"""Training a forecaster: its inputs, a linear start, the Cauchy layer, the intervals and the backtest."""
