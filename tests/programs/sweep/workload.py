"""workload.py ROUNDS: a mixture of what Python programs do."""
import collections
import decimal
import hashlib
import json
import re
import sys
import zlib


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


total = 0
for _ in range(int(sys.argv[1])):
    table = {str(i): [i, i * 1.5, "x" * (i % 20)] for i in range(40000)}
    text = json.dumps(table)
    total += len(json.loads(text)) + len(re.findall(r"\d+\.\d", text))
    total += len(zlib.compress(text.encode())) + hashlib.sha256(text.encode()).digest()[0]
    total += len(sorted(table, key=len)) + fibonacci(28) + len(collections.Counter(text))
    total += int(decimal.Decimal(2).sqrt())
print(total)
