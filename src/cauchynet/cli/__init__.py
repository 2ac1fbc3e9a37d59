"""The commands. They parse options and print results; `workflows` does the work."""
