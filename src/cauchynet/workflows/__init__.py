"""Jobs that join tables, fitting, export and the boards: typed options in, typed results out."""
