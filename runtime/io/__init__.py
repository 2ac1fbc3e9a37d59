"""Model files as records, and writes that finish or change nothing."""
