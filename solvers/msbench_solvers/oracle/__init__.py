"""Methods whose cost is counted in queries to a noisy oracle."""
