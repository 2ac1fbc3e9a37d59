"""The page that `cauchynet report` writes."""
