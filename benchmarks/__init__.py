"""Experiments too long for a notebook. ``python -m benchmarks --list`` names them."""
