"""The twin of with_math_verify.py. Prints seconds, and how many replies are valid proofs."""

import json
import sys
import time
from pathlib import Path

from factor import judge

rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
start = time.perf_counter()
valid = sum(judge(r["expression"], r["reply"], "nested-arithmetic").valid_proof for r in rows)
print(time.perf_counter() - start, valid)
