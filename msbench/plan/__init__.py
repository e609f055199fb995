"""From an experiment to its trials, each with the key under which it is stored."""
