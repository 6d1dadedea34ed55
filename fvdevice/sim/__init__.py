"""A scanner without hardware: synthetic fingers, a replay camera and a board behind a pty."""
