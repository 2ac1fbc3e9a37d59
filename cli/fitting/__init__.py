"""What `cauchynet fit` does between reading the table and saving the model."""
