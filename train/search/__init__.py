"""The default fit: its candidates, its choices among them, and the error that it states."""
