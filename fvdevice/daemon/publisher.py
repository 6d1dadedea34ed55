"""All that the daemon makes known: verdicts, prompts and health; the log and the metrics."""

import logging
import time
from typing import Any

from fvdevice.access.state import Announce, Verifying
from fvdevice.api.messages import Health, Outcome, Prompt, Verdict, now_ms
from fvdevice.api.results import Result
from fvdevice.daemon.metrics import Metrics
from fvdevice.daemon.repeats import Repeats
from fvdevice.daemon.server import Server
from fvdevice.people.admission import Admitted
from fvdevice.reasons import VerdictReason
from fvdevice.store.store import Store

log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, server: Server, store: Store, metrics: Metrics) -> None:
        self._server = server
        self._store = store
        self._metrics = metrics
        self._repeats = Repeats()
        self._said: dict[type, Result] = {}

    def verdict(self, announce: Announce) -> Verdict:
        """Raises StoreFault, and publishes nothing, if the verdict cannot be audited."""
        at_ms = now_ms()  # before the disk has its say: a slow one uses up the verdict's life
        job, finding = announce.attempt.job, announce.finding
        fields: dict[str, Any] = {}
        if isinstance(job, Verifying):
            fields["request"] = job.request_id
        if isinstance(finding, Admitted):
            fields |= {"finger": finding.finger, "duress": finding.duress}
        if (left_out := self._repeats.left_out(announce, time.monotonic())) is not None:
            self._store.record(
                "verdict",
                "scanner",
                finding.user if finding else None,
                announce.reason,
                outcome=announce.outcome,
                **fields,
                **({"claimed": job.user} if isinstance(job, Verifying) else {}),
                **({"left_out": left_out} if left_out else {}),
            )
        if isinstance(finding, Admitted):
            fields |= {"user": finding.user, "card": finding.card}
        self._metrics.latency.observe(time.monotonic() - announce.attempt.seated_at)
        return self._publish(announce.outcome, announce.reason, at_ms, **fields)

    def unaudited_fault(self, announce: Announce) -> Verdict:
        """Says that no record can be made."""
        job = announce.attempt.job
        request = job.request_id if isinstance(job, Verifying) else None
        return self._publish("fault", announce.reason, now_ms(), request=request)

    def _publish(
        self, outcome: Outcome, reason: VerdictReason, at_ms: int, **fields: Any
    ) -> Verdict:
        verdict = self._server.publish(Verdict, at_ms, outcome=outcome, reason=reason, **fields)
        self._metrics.verdicts.labels(outcome, reason).inc()
        log.info("Verdict %d: %s (%s)", verdict.seq, outcome, reason)
        return verdict

    def quality(self, quality: float) -> None:
        self._metrics.quality.observe(quality)

    def current(self, kind: type[Health | Prompt], fields: Result, again: bool) -> None:
        """Publishes how things stand, if that has changed or is wanted again."""
        if again or fields != self._said.get(kind):
            self._said[kind] = fields
            self._server.publish(kind, now_ms(), **fields)
