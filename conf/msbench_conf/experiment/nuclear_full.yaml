# @package _global_
# The study `nuclear` at the published sizes. It takes hours.
study: nuclear
problem: nuclear
stop: {time: 36000}
blocks:
  - data: {name: uniform, q: "range(100, 900, 100)"}
    solver: [minmax, maxmin]
    stop: {gap: 0.1, spacing: 0.01}
  - data: {name: uniform, q: "range(10, 70, 10)"}
    solver: {name: maxmin, point: averaged}
    observer: iteration_bound
    stop: {gap: 1e-8, spacing: 0}
  - data: {name: uniform, q: "range(10, 70, 10)"}
    solver: cone_program
    stop: {gap: 1e-8, time: 600, memory: 8GB}
