"""The forms that a core can take."""
