"""Products of a matrix, or of one of its lines, with a vector."""

from msbench.jit import kernel
from msbench_problems import Loss
from msbench_problems.arrays import Array
from msbench_solvers.kernels.lines import Lines


@kernel
def squared_norm(lines: Lines, j: int) -> float:
    total = 0.0
    for k in range(lines.size(j)):
        total += lines.value(j, k) ** 2
    return total


@kernel
def squared_norms(lines: Lines, out: Array) -> None:
    for j in range(len(out)):
        out[j] = squared_norm(lines, j)


@kernel
def dots(lines: Lines, chosen: Array, vector: Array, out: Array) -> None:
    """out[j] = line j · vector, for the chosen j."""
    for j in chosen:
        out[j] = lines.dot(j, vector)


@kernel
def combine(lines: Lines, chosen: Array, factors: Array, out: Array) -> None:
    """out += Σ factors[k] · line chosen[k]."""
    for k in range(len(chosen)):
        if factors[k] != 0:
            lines.add(chosen[k], factors[k], out)


@kernel
def move(
    X: Lines, j: int, change: float, loss: Loss, y: Array, z: Array, derivative: Array
) -> None:
    """Update the loss's derivative in place, after w[j] has changed by `change`.

    z = Xw is updated too, unless the loss is quadratic and so has no need of it.
    """
    if loss.quadratic:
        X.add(j, change * loss.smoothness(), derivative)
    else:
        for k in range(X.size(j)):
            i = X.index(j, k)
            z[i] += change * X.value(j, k)
            derivative[i] = loss.derivative(z[i], y[i])


@kernel
def many_dots(lines: Lines, chosen: Array, vectors: Array, out: Array) -> None:
    """out[row, j] = line j · vectors[row], for the chosen j. Four rows share a read of a line."""
    last = len(vectors) - 1
    for row in range(0, len(vectors), 4):
        rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
        p, q, r, s = vectors[rows[0]], vectors[rows[1]], vectors[rows[2]], vectors[rows[3]]
        for j in chosen:
            a = b = c = d = 0.0
            for k in range(lines.size(j)):
                value, i = lines.value(j, k), lines.index(j, k)
                a, b, c, d = a + value * p[i], b + value * q[i], c + value * r[i], d + value * s[i]
            out[rows[0], j], out[rows[1], j], out[rows[2], j], out[rows[3], j] = a, b, c, d
