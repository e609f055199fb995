# @package _global_
# The workload of the study `speed` that needs a file: give data.path=a9a.
study: speed
seed: range(5)
cluster: {workers: 1}
problem: svm
data: file
solver: [dual_cd, liblinear, sklearn, rehline]
