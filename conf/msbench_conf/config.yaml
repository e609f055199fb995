defaults:
  - _self_
  - cluster: local
  - experiment: null

problem: lasso
data: gaussian
solver: null  # Those that the problem names.
observer: null
seed: 0

stop:
  tol: 1e-6
  gap: null
  time: 60
  steps: null
  memory: null  # A worker's share of the machine.
  warmup: 30
  repeats: 1
  threads: 1  # Also written `threads`.
  spacing: 0.0625

rank: null  # The problem's own ranking.
margin: 1e-3

rates: []
study: null
plugins: []
rerun: false  # Measure again, though stored.
save_answers: false
out: results
