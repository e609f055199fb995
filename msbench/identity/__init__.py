"""Fingerprints of code, data and environments, and the ids that are made of them."""
