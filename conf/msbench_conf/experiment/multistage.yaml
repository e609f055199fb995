# @package _global_
# Study: multi-stage convex relaxation recovers the support that the lasso cannot (Zhang).
study: multistage
seed: range(400)
data: planted
solver: multistage
stop: {steps: 8}
blocks:
  # lam = 2 sqrt(n log p), which is 4 sqrt(log(p) / n) for the papers' mean squared error.
  - problem:
      - {name: nonconvex, penalty: capped_l1, gamma: [2, 1]}
      - {name: nonconvex, penalty: [mcp, scad, log, smoothed_lp, lp]}
    problem.lam: 46.996
  - problem: {name: lasso, lam: "logspace(1, 200, 30)"}
    solver: working_set
    seed: range(100)
    stop: {steps: null}
  # n = 3.5 s and p = 8 s, with sizes from 2 to 8 times 4 sqrt(log(p) / n).
  - problem: recovery
    seed: range(150)
    data:
      - {name: planted, nonzeros: 4, n: 14, p: 32, low: 3.980, high: 15.921}
      - {name: planted, nonzeros: 8, n: 28, p: 64, low: 3.083, high: 12.333}
      - {name: planted, nonzeros: 16, n: 56, p: 128, low: 2.355, high: 9.419}
      - {name: planted, nonzeros: 32, n: 112, p: 256, low: 1.780, high: 7.120}
      - {name: planted, nonzeros: 64, n: 224, p: 512, low: 1.335, high: 5.340}
      - {name: planted, nonzeros: 128, n: 448, p: 1024, low: 0.995, high: 3.980}
