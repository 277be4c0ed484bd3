"""Runs the command line for `python -m factor`."""

from factor.cli import main

if __name__ == "__main__":
    main()
