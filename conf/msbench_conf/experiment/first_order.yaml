# @package _global_
# Study: penalties, coordinate step sizes and stochastic methods (UBC CPSC 540).
study: first_order
seed: range(5)
blocks:
  - problem: {name: softmax, penalty: [none, l2], lam: 10}
    data: classes
    solver: lbfgs
  - problem: {name: softmax, penalty: [l1, group_l1], lam: 10}
    data: classes
    solver: fista
    stop: {tol: 1e-9}

  - problem: ridge
    data: one_factor
    solver: {name: cd, sampling: uniform, constant: [L_f, L_c, exact]}
    seed: range(20)
    stop: {tol: 1e-8}

  - &stochastic
    problem: logistic
    data: logit
    seed: range(4)
    rank: excess
    stop: {steps: 30, tol: 1e-9}
    solver:
      - {name: sgd, schedule: strongly_convex}
      - {name: sgd, schedule: constant, step_size: 1e-3, average: [none, tail]}
      - {name: sgd, schedule: sqrt, step_size: 0.1}
      - {name: adagrad, step_size: 0.03}
      - sag
  - <<: *stochastic
    data: {name: logit, row_spread: 0.5, norm: 1.7}
    stop: {steps: 10, tol: 1e-9}

  - problem: ridge
    data: one_factor
    observer: gradient_bounds
    solver: [{name: gradient_descent, rule: doubling}, {name: sign_gradient, norm: [infinity, euclidean]}]
    stop: {steps: 2000}
