# @package _global_
# Study: the minimax rates of stochastic optimization and active learning (Ramdas and Singh).
study: tsybakov
seed: range(100)
problem.budget: [1024, 4096, 16384, 65536, 262144, 1048576]
blocks:
  - problem: {name: tsybakov, kappa: [1.5, 2, 3]}
    solver: [epoch_gd, {name: adaptive_gd, epochs: [published, doubled]}, projected_sgd]
  - problem: {name: threshold, kappa: [1.5, 2, 3]}
    solver: [passive, burnashev_zigangirov, {name: robust_search, epochs: [published, doubled]}]
  - problem: {name: tsybakov, function: coupled, dimension: 3, sigma: 0.25}
    solver: sign_descent
