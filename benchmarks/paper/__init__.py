"""Every experiment of the CauchyNet paper, beside its baselines and the default fit: python -m benchmarks.paper."""
