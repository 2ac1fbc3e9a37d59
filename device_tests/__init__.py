"""On-device benchmarks and emulated boards."""
