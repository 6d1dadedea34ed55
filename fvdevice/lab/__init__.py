"""Measuring accuracy: data sets, metrics, the methods of two papers, and the report."""
