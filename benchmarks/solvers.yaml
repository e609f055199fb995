blocks:
  # The workloads of the study `speed`, at reduced size.
  - problem: {name: lasso, lam_ratio: [0.05, 0.01]}
    data: &dense {name: gaussian, n: 300, p: 3000, correlation: 0.6, nonzeros: 30, noise: 0.333}
    solver: working_set
  - problem: [{name: lasso, lam_ratio: 0.01}, {name: logistic, penalty: l1, lam_ratio: 0.02}]
    data: &text {name: sparse_text, n: 2000, p: 5000, nonzeros: 500}
    solver: working_set
  - problem: {name: nonconvex, penalty: mcp, lam_ratio: 0.05}
    data: {<<: *dense, standardize: true}
    solver: [working_set, multistage]
  - problem: svm
    data: [*text, {name: gaussian, n: 2000, p: 100, nonzeros: 100, noise: 0, flip: 0.1, unit_rows: true}]
    solver: dual_cd
  - problem: logistic
    data: [*text, {name: gaussian, n: 5000, p: 78, nonzeros: 78, noise: 0, flip: 0.1, correlation: [0, 0.95]}]
    solver: [quasi_newton, lbfgs]
  - {problem: {name: softmax, penalty: group_l1, lam: 10}, data: classes, solver: sparsa}
  - {problem: nuclear, data: {name: uniform, q: 30}, solver: projected_gradient}

  # One of each other family of solvers.
  - {problem: recovery, data: {name: planted, n: 400, p: 1000, nonzeros: 60}, solver: foba}
  - {problem: logistic, data: {name: logit, n: 10000}, solver: [newton, saga]}
  - {problem: lasso, data: *dense, solver: [cd, fista, {name: sklearn, method: cd}]}
  - {problem: nuclear, data: {name: uniform, q: 10}, solver: [admm, maxmin]}
  - {problem: {name: lasso, lam_ratio: 0.01, path: 100}, data: *dense, solver: active_set}
  - {problem: [svm, logistic, group_lasso], data: breast_cancer, solver: auto}
  - {problem: logistic, data: *text, solver: logistic_dual_cd}
  - {problem: constrained, data: {name: gaussian, n: 300, p: 150}, solver: interior_point}
  - {problem: {name: tsybakov, budget: 262144}, solver: epoch_gd}
