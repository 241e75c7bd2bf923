"""Layers that are too large or too wide for one network: their regions, and each job region by region."""
