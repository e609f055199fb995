# @package _global_
# Study: our solvers against the best peer, on one thread each. It needs the extra `peers`.
# folder=DIR adds each file in that folder to the real data.
study: speed
seed: range(3)
cluster: {workers: 1}
stop: {time: 20}
rank: time
folder: null
blocks:
  # Real data, unscaled, on which we field `auto` alone.
  - problem:
      - {name: lasso, lam_ratio: [0.05, 0.005], intercept: true}
      - {name: lasso, lam_ratio: 0.01, intercept: true, path: 100}
    data: &regression
      - diabetes
      - &classes
        - breast_cancer
        - {name: digits, classes: [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]}
        - {name: wine, classes: [[0], [1, 2]]}
        - ${data_in:${folder},halved_file}
    solver: [auto, skglm, celer, sklearn, glmnet, adelie]
    stop: &short {time: 3}
  - problem:
      - {name: group_lasso, lam_ratio: 0.02, intercept: true}
      - {name: group_lasso, lam_ratio: 0.01, intercept: true, path: 100}
    data: *regression
    solver: [auto, skglm, celer, adelie]
    stop: *short
  - problem:
      - {name: logistic, penalty: l1, lam_ratio: [0.05, 0.01]}
      - {name: logistic, penalty: l1, lam_ratio: 0.01, intercept: true, path: 100}
      - logistic
    data: *classes
    solver: [auto, liblinear, skglm, celer, sklearn, glmnet, adelie]
    stop: *short
  - problem: svm
    data: *classes
    solver: [auto, liblinear, sklearn, rehline]
    stop: *short

  # Synthetic data.
  - problem: {name: lasso, lam_ratio: [0.05, 0.01]}
    data: &dense {name: gaussian, n: 1000, p: 10000, correlation: 0.6, nonzeros: 100, noise: 0.333}
    solver: &lasso [working_set, skglm, celer, sklearn, glmnet, adelie]
  - problem: {name: lasso, lam_ratio: 0.01}
    data: {name: sparse_text, n: 20000, p: 50000, nonzeros: 5000, noise: 0.333}
    solver: *lasso
  - problem: {name: lasso, lam_ratio: 0.01, path: 100}
    data: [*dense, {name: gaussian, n: 20000, p: 200, correlation: 0.9}]
    solver: [auto, skglm, celer, sklearn, glmnet, adelie]
  - problem: {name: nonconvex, penalty: mcp, lam_ratio: 0.05}
    data: {<<: *dense, standardize: true}
    solver: [working_set, skglm]

  - problem: svm
    data:
      - &text {name: sparse_text, n: 20000, p: 50000, nonzeros: 50000, noise: 0, flip: 0.1}
      - {name: gaussian, n: 20000, p: 100, nonzeros: 100, noise: 0, flip: 0.1, unit_rows: true}
    solver: [dual_cd, liblinear, sklearn, rehline]

  - problem: logistic
    data: {name: gaussian, n: 50000, p: 78, nonzeros: 78, noise: 0, flip: 0.1, correlation: [0, 0.95]}
    solver: &l2 [lbfgs, quasi_newton, liblinear, sklearn, glmnet, adelie]
  - problem: logistic
    data: *text
    solver: *l2
  - problem: {name: logistic, penalty: l1, lam_ratio: 0.02}
    data: *text
    solver: [working_set, liblinear, skglm, glmnet, adelie]

  - problem: {name: softmax, penalty: group_l1, lam: 10}
    data: {name: classes, n: 5000, p: 1000, k: 10, features: 100, noise: 1, n_test: 0}
    solver: [sparsa, cyanure]  # glmnet and adelie are far slower here than Cyanure.
  - problem: nuclear
    data: {name: uniform, q: 30}
    solver: [projected_gradient, cvxpy]
