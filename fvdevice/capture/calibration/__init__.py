"""Measuring one scanner: the procedure, what it can find wrong, its file and its report."""
