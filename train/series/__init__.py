"""Forecasting and gap filling."""
