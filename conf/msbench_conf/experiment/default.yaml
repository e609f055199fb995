# @package _global_
# The lasso and the SVM, on bundled real data and on dense and sparse synthetic data.
seed: range(3)
stop:
  time: 10
blocks:
  - problem: {name: lasso, lam_ratio: 0.01, intercept: true}
    data: diabetes
    solver: [working_set, cd, fista, sklearn]
  - problem: {name: lasso, lam_ratio: 0.05}
    data:
      - {name: gaussian, n: 500, p: 2000, correlation: 0.6, nonzeros: 50}
      - {name: sparse_text, n: 2000, p: 5000}
    solver: [working_set, cd, fista, sklearn]
  - problem: svm
    data:
      - {name: breast_cancer, standardize: true}
      - {name: sparse_text, n: 5000, p: 10000}
    solver: [dual_cd, sklearn]
