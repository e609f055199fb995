kind: slurm
system: slurm
workers: 2  # Jobs.
cores: 1  # For each job, as is the memory.
memory: 4GB
walltime: "01:00:00"
partition: null
account: null
setup: []  # Shell lines, such as `module load python`.
directives: []  # As in `--constraint=zen4`.
