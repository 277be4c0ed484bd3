"""Math-Verify on the final answers of a file of replies. Prints seconds, and how many are right."""

import json
import sys
import time
from pathlib import Path

from math_verify import parse, verify

rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
start = time.perf_counter()
right = sum(verify(parse(row["answer"]), parse(row["reply"])) for row in rows)
print(time.perf_counter() - start, right)
