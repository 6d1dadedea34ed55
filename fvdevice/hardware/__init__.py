"""The camera and the board, each behind a small protocol."""
