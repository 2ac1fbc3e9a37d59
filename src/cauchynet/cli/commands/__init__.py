"""One module per command: a docstring, `add_arguments(parser)` and `run(args)`."""
