"""The table and the picture that `cauchynet impute` writes."""
