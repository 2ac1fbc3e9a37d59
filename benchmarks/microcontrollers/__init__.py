"""The cost on Cortex-M4F and M0 beside emlearn, NIST's polynomials and lookup tables."""
