"""The tree engine: arrays in, arrays out, compiled by numba."""
