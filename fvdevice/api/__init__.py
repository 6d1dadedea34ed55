"""What crosses the sockets: messages, keys, server, client and the door's rule. No NumPy."""
