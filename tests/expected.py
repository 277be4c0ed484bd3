"""Reads the files of expected results in tests/data."""

import json
from pathlib import Path


def rows(name):
    lines = (Path(__file__).parent / "data" / name).read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]
