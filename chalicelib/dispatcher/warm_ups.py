"""Starting workers ahead of the runs that a tick has sent. `model/warm_ups.py` decides how many."""

from collections.abc import Sequence

from chalicelib import host
from chalicelib.model import warm_ups
from chalicelib.model.runs import Run
from chalicelib.model.warm_ups import Warmth
from chalicelib.settings import settings
from chalicelib.storage import queues
from chalicelib.telemetry import best_effort


def send_warm_ups(sent: Sequence[Run], warm: dict[str, Warmth]) -> dict[str, Warmth]:
    """Gives which pools are warm afterwards."""
    if not settings().sandbox:  # which has no cold starts
        with best_effort("start workers ahead"):
            runs_ahead, after = warm_ups.plan(sent, warm, host.now())
            queues.send(runs_ahead, warm_up_by=warm_ups.LEAD)
            return after
    return warm
