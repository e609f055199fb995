# @package _global_
# Study: FoBa, homotopy, group sparsity and Q-aggregation against their plain rivals (Zhang).
study: sparse_recovery
blocks:
  - problem: {name: recovery, penalty: l1}
    data: {name: planted, nonzeros: [10, 20, 30]}
    solver: [omp, foba]
    seed: range(200)

  # The gradient at 0 is about 70, so this target is an optimality residual of about 1e-6.
  - problem: {name: recovery, penalty: l1, lam: 0.2}
    data: {name: planted, design: uniform, n: 200, p: 1000, nonzeros: 20, low: 0, high: 1, noise: 0.00577}
    solver: [homotopy, proximal_gradient]
    seed: range(20)
    stop: {tol: 1.4e-8, spacing: 0}  # Every step is scored, or the peak could be missed.
    rank: time

  - &groups
    problem: {name: lasso, lam: 0.01}
    data: {name: planted, design: unit, n: 160, p: 512, nonzeros: 64, group_size: 8, low: 1, high: 1, noise: 0.01}
    solver: working_set
    seed: range(50)
  - <<: *groups
    problem: {name: group_lasso, lam: 0.0283}  # The lasso's, times the root of the group's size.
    solver: block_cd
  - <<: *groups
    problem: {name: recovery, penalty: l1}
    solver: structured_greedy

  - problem: aggregation
    data: models
    solver: greedy_q
    seed: range(2000)
    stop: {steps: 40}
    rank: regret
