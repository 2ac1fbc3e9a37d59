"""What each `export/to_*.py` does when it is run as a script: `cauchynet export`, for its own target."""

import argparse
import sys
from typing import NoReturn

from cauchynet.cli.commands import export
from cauchynet.cli.program import run_program


def main(to: str) -> NoReturn:
    parser = argparse.ArgumentParser(description=f"Export a model to {to}, and check the result.")
    export.add_common_arguments(parser)
    parser.set_defaults(to=to, run_command=export.run)
    sys.exit(run_program(parser))
