# For `fvdevice door` on another machine than the scanner. Copy a door's key to keys/door.key.

# Must be the scanner's own `door`.
door: front

sockets:
  # As on the scanner, which must listen on this address.
  requests: tcp://192.0.2.10:7450
  verdicts: tcp://192.0.2.10:7451
