import ctypes
import decimal
import hashlib
import json
import re
import zlib

text = open("text", "rb").read()
print(hashlib.sha1(zlib.compress(text)).hexdigest(), len(re.findall(rb"\w+ing", text)))
print(len(json.load(open("data.json"))), decimal.Decimal(2).sqrt(), 7**300)
numbers = (ctypes.c_int * 3)(3, 1, 2)
pointer = ctypes.POINTER(ctypes.c_int)
ctypes.CDLL(None).qsort(numbers, 3, 4, ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)(lambda a, b: a[0] - b[0]))
print(list(numbers))
