"""Filling the gaps of one column of one series."""
