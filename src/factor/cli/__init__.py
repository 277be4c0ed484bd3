"""Implements the command line: it parses arguments, calls the API, and prints the results."""

import sys


def main() -> None:
    """Run the `factor` command, and exit with code 130 and a short message on Ctrl-C."""
    # Nothing else is imported before this, so that Ctrl-C never shows a traceback.
    try:
        from factor.cli.app import run_command

        run_command()
    except (KeyboardInterrupt, SystemExit) as end:
        if isinstance(end, SystemExit) and end.code != 130:
            raise
        print("Interrupted. What was done is kept: run it again to continue.", file=sys.stderr)
        sys.exit(130)
