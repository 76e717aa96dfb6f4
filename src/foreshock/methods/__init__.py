"""Numerical methods on bare arrays."""
