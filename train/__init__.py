"""Fitting: the torch module, the default fit, series and approximation."""
