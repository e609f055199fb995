"""Optima of very small problems in 150-digit arithmetic, with no code of msbench's.

A piecewise quadratic objective has its optimum at the stationary point of one of its pieces, so
every piece is tried. The logistic loss is minimised by Newton's method.
"""

from dataclasses import dataclass
from decimal import Decimal, localcontext
from itertools import product

import numpy as np

DIGITS = 150


def decimals(values):
    return np.vectorize(Decimal, otypes=[object])(np.asarray(values, dtype=float))


@dataclass(frozen=True)
class Exact:
    """C Σ loss(x'w, y) + Σ strengths[j] · penalty(w[j]). An intercept is a column of strength 0."""

    kind: str
    X: np.ndarray
    y: np.ndarray
    strengths: np.ndarray
    C: Decimal

    @classmethod
    def of(cls, X, y, problem):
        """From the arrays and the `problem` mapping that msbench is given."""
        weights = problem.get("weights", np.ones(X.shape[1]))
        with localcontext(prec=DIGITS):
            strengths = Decimal(problem.get("lam", 1.0)) * decimals(weights)
        if problem["intercept"]:
            X, strengths = np.c_[X, np.ones(len(y))], np.append(strengths, Decimal(0))
        kind = problem.get("loss", problem["name"])
        return cls(kind, decimals(X), decimals(y), strengths, Decimal(problem.get("C", 1.0)))

    def objective(self, w):
        with localcontext(prec=DIGITS):
            return float(self._value(decimals(w)))

    def optimum(self):
        """The optimal point and the optimal value, each rounded to float64."""
        candidates = {
            "lasso": self._lasso_pieces,
            "ridge": self._ridge_solution,
            "hinge": self._hinge_pieces,
            "squared_hinge": self._squared_hinge_pieces,
            "logistic": self._logistic_solution,
        }[self.kind]
        with localcontext(prec=DIGITS, Emax=10**15, Emin=-(10**15)):
            best = min((w for w in candidates() if w is not None), key=self._value)
            return best.astype(float), float(self._value(best))

    def _value(self, w):
        z = self.X @ w
        if self.kind in ("lasso", "ridge"):
            loss = sum((z - self.y) ** 2) / 2
        elif self.kind == "logistic":
            loss = sum(max(-m, 0) + (1 + (-abs(m)).exp()).ln() for m in self.y * z)
        else:
            power = 1 if self.kind == "hinge" else 2
            loss = sum(max(1 - m, 0) ** power for m in self.y * z)
        return self.C * loss + self.strengths @ (abs(w) if self.kind == "lasso" else w * w / 2)

    def _zeros(self):
        return decimals(np.zeros(len(self.strengths)))

    def _ridge_solution(self):
        yield _solve(self.X.T @ self.X + np.diag(self.strengths), self.X.T @ self.y)

    def _lasso_pieces(self):
        gram, correlations = self.X.T @ self.X, self.X.T @ self.y
        for signs in product(*[(-1, 0, 1) if s else (0, 1) for s in self.strengths]):
            used, w = np.flatnonzero(signs), self._zeros()
            wanted = correlations - self.strengths * np.array(signs, dtype=object)
            if len(used) <= len(self.y):
                part = _solve(gram[np.ix_(used, used)], wanted[used])
                if part is not None:
                    w[used] = part
                    yield w

    def _hinge_pieces(self):
        signed, p = self.X * self.y[:, None], len(self.strengths)
        for places in product(["beyond", "on", "within"], repeat=len(self.y)):
            on, within = (signed[np.array(places) == place] for place in ("on", "within"))
            if len(on) <= p:
                corner = np.zeros((len(on), len(on)), dtype=object)
                system = np.block([[np.diag(self.strengths), -on.T], [on, corner]])
                wanted = np.append(self.C * within.sum(axis=0), [Decimal(1)] * len(on))
                solution = _solve(system, wanted)
                yield None if solution is None else solution[:p]

    def _squared_hinge_pieces(self):
        for within in product([False, True], repeat=len(self.y)):
            X, y = self.X[list(within)], self.y[list(within)]
            yield _solve(2 * self.C * (X.T @ X) + np.diag(self.strengths), 2 * self.C * (X.T @ y))

    def _logistic_solution(self):
        w = self._zeros()
        value = self._value(w)
        for _ in range(500):
            wrong = np.array([1 / (1 + m.exp()) for m in self.y * (self.X @ w)])
            gradient = self.strengths * w - self.X.T @ (self.y * wrong)
            hessian = (self.X.T * (wrong * (1 - wrong))) @ self.X + np.diag(self.strengths)
            step = _solve(hessian, -gradient)
            if -(gradient @ step) <= value * Decimal("1e-50"):
                return [w]
            while (ahead := self._value(w + step)) > value:
                step = step / 2
            w, value = w + step, ahead
        raise AssertionError("Newton's method did not converge")


def _solve(A, b):
    """Gauss-Jordan elimination with row pivoting. None if A is singular."""
    rows = [[Decimal(entry) for entry in (*row, last)] for row, last in zip(A, b, strict=True)]
    for k in range(len(rows)):
        rows[k:] = sorted(rows[k:], key=lambda row: -abs(row[k]))
        if not rows[k][k]:
            return None
        pivot = [entry / rows[k][k] for entry in rows[k]]
        rows = [[a - row[k] * c for a, c in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return np.array([row[-1] for row in rows], dtype=object)
