"""The Numba back end: stages that every model shares, around a module of kernels for each form."""
