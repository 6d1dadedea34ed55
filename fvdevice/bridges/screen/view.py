"""From the daemon's prompts to what the page shows. Nothing else ever reaches the browser."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import assert_never

import msgspec

from fvdevice.api.client import Subscription
from fvdevice.api.messages import VERSION, Prompt, now_ms
from fvdevice.bridges.screen.texts import SECONDS, Texts

_PROMPTS = msgspec.json.Decoder(Prompt)


@dataclass(frozen=True)
class View:
    scene: str  # the drawing and the colour: see page.css
    title: str
    detail: str
    name: str  # whom to welcome
    enrolling: str  # the heading over an enrolment
    finger: str  # which one to use for it
    time_left: str
    progress: float | None
    taken: int
    needed: int
    wait_s: int
    base: bool
    tip: bool


def fresh_prompts(feed: Subscription) -> Iterator[Prompt]:
    """Skips what piled up while this process stood still: nobody is to be greeted late."""
    while True:
        try:
            prompt = _PROMPTS.decode(feed.receive(0.5) or b"")
        except msgspec.DecodeError:
            continue  # silence, or nothing that can be shown: the page will say "out of order"
        if prompt.v == VERSION and now_ms() <= prompt.expires_ms:
            yield prompt


def view(prompt: Prompt, texts: Texts) -> View:
    scene, title, detail = _wording(prompt, texts)
    name = prompt.name or ""
    time_left = texts.details.time_left.replace(SECONDS, str(prompt.seconds_left))
    return View(
        scene,
        title,
        detail,
        name=name if prompt.show in ("welcome", "enrolled") else "",
        enrolling=f"{texts.details.enrolling} \N{FSI}{name}\N{PDI}" * bool(prompt.samples_needed),
        finger=texts.finger(prompt.finger),
        time_left=time_left if prompt.seconds_left and scene != "saving" else "",
        progress=prompt.progress,
        taken=prompt.samples_taken,
        needed=prompt.samples_needed,
        wait_s=prompt.wait_s,
        base=prompt.base,
        tip=prompt.tip,
    )


def _wording(prompt: Prompt, texts: Texts) -> tuple[str, str, str]:
    titles, details = texts.titles, texts.details
    wait = details.wait.replace(SECONDS, str(prompt.wait_s))
    if prompt.samples_taken == prompt.samples_needed > 0 and prompt.show != "out_of_order":
        return "saving", titles.saving, ""
    # Samples that differ a little cover more of the ways in which the finger will come later.
    between_samples = prompt.samples_taken > 0
    pose = details.new_pose if prompt.samples_taken == 1 else details.other_pose
    match prompt.show:
        case "place" | "sample_taken" if between_samples and not (prompt.base or prompt.tip):
            return "turn", titles.place_again, pose
        case "place":
            return "place", titles.place, details.place
        case "push_further" if prompt.tip:
            return "lay_flat", titles.lay_flat, details.lay_flat
        case "push_further":
            return "push_further", titles.push_further, details.push_further
        case "hold_still":
            return (
                "hold_still",
                titles.hold_still,
                "" if prompt.progress is None else details.keep_still,
            )
        case "lift" | "sample_taken":
            return "lift", titles.lift, pose if between_samples else ""
        case "welcome":
            return "welcome", titles.welcome, ""
        case "refused" if prompt.reason == "not_allowed":
            return "refused", titles.not_allowed, details.not_allowed
        case "refused":
            return "refused", titles.refused, wait if prompt.wait_s else details.refused
        case "try_again" if prompt.wait_s:
            return "wait", titles.wait, wait
        case "try_again" | "sample_refused":
            return "try_again", titles.try_again, texts.hint(prompt.hint)
        case "wait":
            return "wait", titles.wait, wait
        case "enrolled":
            return "enrolled", titles.enrolled, ""
        case "not_enrolled":
            return "not_enrolled", titles.not_enrolled, texts.failure(prompt.reason)
        case "maintenance":
            return "maintenance", titles.maintenance, details.maintenance
        case "out_of_order":
            return "out_of_order", titles.out_of_order, details.out_of_order
    assert_never(prompt.show)
