"""The Numba back end. A core's module here has `pack_row`, `pack_tile`, `row` and `tile`: see `stages`."""
