"""Forecasters, and the stream that feeds one a reading at a time."""
