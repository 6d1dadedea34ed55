# A simulated scanner. Its state and its sockets stay in this folder, so several can run at once.
# Every setting of a real scanner can be added here: see docs/configuration.md.

device: scanner
door: front

# Its verdicts say that they are simulated, and a real door refuses them.
simulated: true

state_dir: state

sockets:
  requests: ipc://state/requests
  verdicts: ipc://state/verdicts
  prompts: ipc://state/prompts
