"""Builds the parts of a scanner and runs them."""
