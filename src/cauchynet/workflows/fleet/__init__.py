"""Fleets: one model for each device in a table."""
