"""Whose finger a sample shows, if anyone's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from fvdevice.access.evidence import Evidence, rule_on
from fvdevice.access.threshold import DECADE, RUNNERS_UP, prior_threshold, threshold
from fvdevice.access.window import (
    FAINT_CONTROLS,
    Cause,
    cause_of_match,
    shows_faint_marks,
    shows_marks,
)
from fvdevice.errors import BadInput
from fvdevice.people.admission import Denied
from fvdevice.reasons import Circumstance
from fvdevice.vein.gallery import Candidate, Gallery
from fvdevice.vein.overlay import Layer, Overlay
from fvdevice.vein.sample import Poor, Sample, unpack
from fvdevice.vein.sketches import likeness, new_blocks
from fvdevice.vein.template import Template, compare, encode, roll_between, score_matrix
from fvdevice.vein.unroll import locate

MARGIN = 0.04  # over the next person: makes the runner-up about a hundred times less likely
CANDIDATES = 10 + RUNNERS_UP  # enough to see past all of one person's fingers
WEAK_SHARE = 0.001  # of the risk: what makes pictures weak also makes them alike
_DOUBTS = ("weak", "clean_window", "change_pose")
CLEAN_SCANS = 5  # in a row, to withdraw the warning of a dirty window


@dataclass(frozen=True)
class Match:
    user: str
    finger: str
    bar: float = field(default=0, compare=False)  # the threshold for this placement
    margin: float = field(default=0, compare=False)  # by which it was cleared
    spotless: bool = field(default=False, compare=False)  # a good picture, behind a clean window


class Matcher:
    """Gathers the evidence on a sample from a gallery. One call at a time.

    `pictures` gives a finger's stored pictures, in the order of its templates.
    """

    def __init__(
        self, risk: float, gallery: Gallery, pictures: Callable[[str, str], Sequence[bytes]]
    ) -> None:
        self.risk = risk
        self.gallery = gallery
        self.decade = DECADE  # until the gallery's own tail has been measured
        self._pictures = pictures
        self._clean_scans = CLEAN_SCANS

    @property
    def window_dirty(self) -> bool:
        """Whether recent scans showed marks on the window. No verdict rests on it."""
        return self._clean_scans < CLEAN_SCANS

    def decide(
        self, sample: Sample, claimed: str | None = None, risk_share: float = 1
    ) -> Match | Denied | Poor:
        """Identify the sample among everyone, or verify it against the `claimed` user."""
        found = self.gallery.search(sample.template, CANDIDATES)
        own = found if claimed is None else self.gallery.verify(sample.template, claimed)
        if not own:
            return Poor(sample.weakness) if sample.weakness else Denied("unknown_finger")
        best = own[0]
        others = [candidate for candidate in found if candidate.user != best.user]
        chances = self.gallery.samples if claimed is None else len(self.gallery.templates(claimed))
        risk_share *= WEAK_SHARE if sample.weakness else 1
        bar = self._bar(self.risk * risk_share, chances, others)
        evidence = self._evidence(sample, best, others, bar)
        ruling = rule_on(evidence)
        if sample.weakness and sample.weakness in get_args(Circumstance) and ruling in _DOUBTS:
            return Poor(sample.weakness)  # which also upsets what is seen of the window
        dirty = evidence.marked or evidence.cause is Cause.WINDOW
        self._clean_scans = 0 if dirty else self._clean_scans + 1
        match ruling:
            case "match":
                sure = evidence.cause is Cause.FINGER and evidence.controlled
                spotless = sure and not (self.window_dirty or sample.weakness)
                return Match(best.user, best.finger, bar, best.score - bar, spotless)
            case "weak":
                assert sample.weakness
                return Poor(sample.weakness)
            case "clean_window" | "change_pose":
                return Poor(ruling)
            case "bad_record":
                return Denied(ruling, best.user)
        return Denied(ruling)

    def shows_marks(self, sample: Sample, strangers: Sequence[Candidate]) -> bool:
        """Whether the sample shares marks of the window with the picture of another finger."""
        return bool(self._control(sample, Layer.of(sample.view), strangers))

    def shows_faint_marks(self, sample: Sample, strangers: Sequence[Candidate]) -> bool:
        """Whether it shares even faint ones with the pictures of several."""
        probe = Layer.of(sample.view)
        nearest = (next(self._overlays(sample, probe, c), None) for c in strangers[:FAINT_CONTROLS])
        return shows_faint_marks([each[2] for each in nearest if each])

    def _bar(self, risk: float, chances: int, runners_up: Sequence[Candidate]) -> float:
        return threshold(risk, chances, [other.score for other in runners_up], self.decade)

    def _evidence(
        self, sample: Sample, best: Candidate, others: Sequence[Candidate], bar: float
    ) -> Evidence:
        probe = Layer.of(sample.view)
        if best.score < bar:
            marked = self._control(sample, probe, [best]) or self.shows_faint_marks(sample, others)
            return Evidence(passes=False, marked=marked, weak=bool(sample.weakness))
        control = self._control(sample, probe, others)
        # However far behind: a finger under two ids must not open as the one that is not barred.
        others_bar = self._bar(self.risk, self.gallery.samples, others[1:])
        return Evidence(
            passes=True,
            marked=bool(control),
            controlled=control is not None,
            clear=all(self._is_behind(sample, probe, best, other, others_bar) for other in others),
            cause=self._cause(sample, probe, best, bar, strict=bool(control)),
        )

    def _is_behind(
        self, sample: Sample, probe: Layer, best: Candidate, other: Candidate, bar: float
    ) -> bool:
        if best.score - other.score < MARGIN:
            return False
        return other.score < bar or self._cause(sample, probe, other, bar) is Cause.WINDOW

    def _cause(
        self, sample: Sample, probe: Layer, candidate: Candidate, bar: float, strict: bool = False
    ) -> Cause | None:
        """The best case that any passing sample makes for a candidate."""
        # Taking out what stayed in place costs a true finger some score. Unless the window is
        # known to be dirty or the picture is weak, what is left need only pass as a comparison
        # with this one finger.
        samples = len(self.gallery.templates(candidate.user, candidate.finger))
        weak = sample.weakness not in (None, *get_args(Circumstance))
        lesser_bar = bar if strict or weak else prior_threshold(self.risk, samples)
        causes = set()
        for score, reference, overlay in self._overlays(sample, probe, candidate):
            if score < bar:
                break
            causes.add(cause_of_match(overlay, reference, lesser_bar))
            if Cause.FINGER in causes or (Cause.STILL_FINGER in causes and not strict):
                break
        return next((cause for cause in Cause if cause in causes), None)

    def _control(self, sample: Sample, probe: Layer, others: Sequence[Candidate]) -> bool | None:
        """Whether the first of their pictures that can be read shows marks. None if none can."""
        for other in others:
            for _, reference, overlay in self._overlays(sample, probe, other):
                # The one finger may be here under two names, and then it is no control.
                return shows_marks(overlay) and (
                    cause_of_match(overlay, reference, prior_threshold(self.risk, 1))
                    is Cause.WINDOW
                )
        return None

    def _overlays(
        self, sample: Sample, probe: Layer, candidate: Candidate
    ) -> Iterator[tuple[float, Template, Overlay | None]]:
        """The candidate's samples whose pictures can be read, best first."""
        references = self.gallery.templates(candidate.user, candidate.finger)
        pictures = self._pictures(candidate.user, candidate.finger)
        if len(pictures) != len(references):
            return
        scores = score_matrix([sample.template], references)[0].tolist()
        for i in sorted(range(len(scores)), key=lambda i: -scores[i]):
            try:
                frame, _ = unpack(pictures[i])
            except BadInput:
                continue
            yield scores[i], references[i], Overlay.of(probe, frame)


def warm_up() -> None:
    """Compile or load every kernel, so that no scan waits for it."""
    rod = np.random.default_rng(0).integers(80, 120, (100, 320), np.uint8)
    template, _ = encode(locate(np.pad(rod, ((70, 70), (0, 0))), cropped=False))
    compare(template, template)
    roll_between(template, template)
    likeness(template, [new_blocks(1)])
