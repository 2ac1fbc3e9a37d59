"""Exports, each checked on its own engine against the float64 model."""
