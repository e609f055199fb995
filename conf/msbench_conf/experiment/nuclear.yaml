# @package _global_
# Study: Nesterov's smooth methods against the cone program (Lu, Monteiro and Yuan), small sizes.
study: nuclear
problem: nuclear
seed: range(3)
blocks:
  - data: {name: uniform, q: 100}
    solver: [minmax, maxmin]
    stop: {gap: 0.1, spacing: 0.01}
  - data: {name: uniform, q: [10, 20, 30, 40, 50, 60]}
    solver: {name: maxmin, point: averaged}
    observer: iteration_bound
    stop: {gap: 1e-8, spacing: 0}
  - data: {name: uniform, q: 10}
    solver: cone_program
    seed: 0
    stop: {gap: 1e-8}
