"""`door`: the reference controller."""

from contextlib import suppress

from fvdevice.cli.common import client, command, configuration, emit, key_option, say
from fvdevice.errors import Unavailable


@command
@key_option
def door() -> None:
    """Act as a door controller: apply the acceptance rule, and print.

    It waits for the scanner and follows it through restarts. A simulated scanner's verdicts
    unlock only if this configuration is a simulated one too.

    \b
    Example:
      fvdevice door --json
    """
    from fvdevice.api.door import Dead, Decision, Door, Ignored, Missed, Ready
    from fvdevice.api.messages import Health
    from fvdevice.api.requests import Status

    config, daemon = configuration(), client("door")
    say(f"Listening for the scanner at {config.sockets.verdicts}. Ctrl-C ends.")
    with suppress(Unavailable):  # it may start later; but a refused key should be told at once
        daemon.request(Status(), patience_s=1)
    with Door(daemon, config.door, accept_simulated=config.simulated) as events:
        for event in events:
            match event:
                case Decision(unlock, reason, verdict):
                    who = f"{verdict.user}{', UNDER DURESS' * verdict.duress}"
                    emit(
                        {
                            "event": "verdict",
                            "unlock": unlock,
                            "user": verdict.user if unlock else None,
                            "reason": reason,
                            "detail": verdict.reason,
                            "duress": verdict.duress,
                            "request": verdict.request,
                        },
                        f"UNLOCK for {who}" if unlock else f"shut: {reason} ({verdict.reason})",
                    )
                case Ready():
                    emit({"event": "ready"}, "ready")
                case Dead():
                    emit({"event": "dead"}, "shut: the scanner is not heard")
                case Missed(messages):
                    emit({"event": "missed", "messages": messages}, f"missed {messages} messages")
                case Ignored():
                    emit({"event": "ignored"}, "ignored a message that was not understood")
                case Health(door=name) if name != config.door:
                    say(f"Nothing will unlock: the scanner guards {name}, not {config.door}.")
                case Health(simulated=True) if not config.simulated:
                    say("Nothing will unlock: the scanner is simulated, and this door is real.")
                case Health(ready=False, fault=fault):
                    say(f"The scanner is not ready ({fault or 'maintenance'}).")
                case Health(warnings=warnings):
                    notes = f" It warns: {', '.join(warnings)}. See `fvdevice doctor` there."
                    say(f"The scanner is ready.{notes if warnings else ''}")
