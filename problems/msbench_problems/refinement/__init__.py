"""Certify an answer where the ordinary dual point, the loss's derivative, has too few digits."""
