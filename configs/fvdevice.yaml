# A scanner with a real camera and board. Commented values are the defaults.
# Paths count from this file's folder. After a change, restart the daemon.

# Verdicts carry both names. A controller unlocks only for its own door.
device: scanner
door: front

# The store and the calibration.
state_dir: state
# keys_dir: keys

camera:
  # Name the camera by a path that survives replugging: see /dev/v4l/by-id/.
  # device: /dev/fvdevice-camera
  # width_px: 640
  # height_px: 480
  # fps: 30
  # GREY, YUYV, MJPG, Y10 or Y16.
  # format: YUYV
  # Fixed, since automatic exposure would fight the LEDs. null if the camera has no such control.
  # exposure_us: 10000
  # In the camera's own units. null leaves it as it is.
  # gain: null
  # Likewise. Automatic focus is switched off, so a camera that has it needs a value here.
  # focus: null
  # Where the fingertip points in the picture: right, left, up or down.
  # tip: right

board:
  # See /dev/serial/by-id/.
  # port: /dev/fvdevice-board

matching:
  # The chance that one stranger's placement is accepted, whatever the number of people.
  # risk: 1e-5
  # Let a very clear match add a sample in a new pose. This stores pictures taken at the door.
  # adapt: false
  # After a match, also wait for a heartbeat. That takes 2 to 5 s, and is aimed at wax fingers.
  # pulse: false

lockout:
  # After this many failures in a row the scanner waits 2 s, then 4 s, and so on up to the limit.
  # After four times as many in a day, it also demands better matches.
  # free_failures: 5
  # max_wait_s: 30

sockets:
  # For a controller on another machine, put this machine's address in the first two.
  # requests: tcp://127.0.0.1:7450
  # verdicts: tcp://127.0.0.1:7451
  # prompts: tcp://127.0.0.1:7452

audit:
  # A shorter time holds only after `fvdevice audit --prune`, so that a slip deletes nothing.
  # keep_days: 90

metrics:
  # Give a port to serve Prometheus metrics. They need no key.
  # host: 127.0.0.1
  # port: null

site:
  # Cut off from the site's database for longer than this, the scanner stops matching.
  # max_stale_hours: 24

screen:
  # For `fvdevice screen`, which listens on 127.0.0.1 only.
  # port: 7480
  # A file of texts in another language: see docs/screen.md.
  # texts: null

osdp:
  # For `fvdevice osdp`. The RS-485 adapter; speed and address must be those set on the panel.
  # port: /dev/fvdevice-osdp
  # baud: 9600
  # address: 0
  # With false, whoever reaches the wire can read card numbers and send them.
  # secure_channel: true
  # H10301 (26 bits), H10306 (34), H10304 (37) or H10302 (37, with no facility code).
  # format: H10301
  # facility_code: 0
  # Sent in place of facility_code for a duress finger. With null, the panel sees no difference.
  # duress_facility_code: null
