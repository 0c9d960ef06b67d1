import numpy

for kind in (numpy.float32, numpy.float64, numpy.complex128):
    matrix = (numpy.arange(120 * 120) * 7919 % 101).reshape(120, 120).astype(kind) + numpy.eye(120, dtype=kind)
    print((matrix @ matrix).trace(), (matrix @ matrix[0]).sum(), numpy.linalg.solve(matrix, matrix[0])[0])
print(numpy.exp(numpy.sin(numpy.arange(99.0))).sum())
