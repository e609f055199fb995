kind: local
workers: null  # One for each physical core that this process may use.
