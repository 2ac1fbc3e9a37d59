"""From a formula, or a trained network, to a small model with a proven error."""
