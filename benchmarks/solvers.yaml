blocks:
  - problem: {name: lasso, lam_ratio: 0.02}
    data: [{name: gaussian, n: 500, p: 3000, correlation: 0.6}, {name: sparse_text, n: 5000, p: 10000}]
    solver: working_set
  - {problem: svm, data: {name: sparse_text, n: 10000, p: 20000}, solver: dual_cd}
  - {problem: {name: nonconvex, penalty: mcp}, data: {name: gaussian, n: 500, p: 3000}, solver: multistage}
  - {problem: recovery, data: {name: planted, n: 400, p: 1000, nonzeros: 60}, solver: foba}
  - {problem: logistic, data: {name: logit, n: 10000}, solver: [newton, saga]}
  - {problem: {name: softmax, penalty: group_l1, lam: 10}, data: classes, solver: fista}
  - {problem: nuclear, data: {name: uniform, q: 30}, solver: admm}
  - {problem: constrained, data: {name: gaussian, n: 300, p: 150}, solver: interior_point}
  - {problem: {name: tsybakov, budget: 262144}, solver: epoch_gd}
