# @package _global_
# Study: the conditions and the linear rate of feasible descent methods (Wang and Lin).
study: feasible_descent
observer: feasible_descent
seed: range(20)
stop: {tol: 1e-12}
blocks:
  - problem: [svm, svr]
    data: {name: deficient, copies: [1, 2]}
    solver: {name: dual_cd, order: cyclic, shrinking: false}
    stop: {gap: 1e-7}
  - problem: {name: svm, loss: squared_hinge}
    data: deficient
    solver: inexact_cd
  - problem: linear_system
    data: {name: deficient, p: 50, rank: 20}
    solver: gauss_seidel
