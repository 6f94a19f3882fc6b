"""Sparse 3D convolution. This module needs NumPy only; docs/python.md is its manual."""
