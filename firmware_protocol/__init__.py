"""The serial link to the scanner's board, with no I/O and no clock. See docs/protocol.md."""
