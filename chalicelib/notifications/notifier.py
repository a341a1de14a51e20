"""Notifying for a finished run or a review. It keeps `wake_at` until each notice is sent, or a day has passed."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from chalicelib import host
from chalicelib.deadlines import Deadline
from chalicelib.model import transitions
from chalicelib.model.definitions import Definition
from chalicelib.model.intervals import MAX_STALLED_CLAIMS, UNDELIVERABLE_AFTER
from chalicelib.model.news import corrections, is_superseded
from chalicelib.model.people import is_program
from chalicelib.model.progress import Notice
from chalicelib.model.runs import Run
from chalicelib.model.subscriptions import event_of, was_requested_by_hand
from chalicelib.notifications import backfills, recipients
from chalicelib.scheduling import monitoring, reviews
from chalicelib.storage import definitions, jobs, queues
from chalicelib.storage.leases import Lease, LeaseLost
from chalicelib.telemetry import log, measure


def notify(lease: Lease, deadline: Deadline) -> None:
    run = lease.run
    age = host.now() - (run.finished_at or host.now())
    is_hopeless = run.claims > MAX_STALLED_CLAIMS and age >= UNDELIVERABLE_AFTER
    if is_hopeless or (definition := _definition_for(run)) is None:
        _close(lease, run.progress.notices or [])
        return
    before = _plan(lease, definition) if run.progress.notices is None else run.progress.notices
    notices = _send(lease, definition, before, deadline) if before else before
    if lease.run.progress.notices is not None:
        # What a dead worker had marked as sent may not have been followed up.
        sent = [it for it in notices if it.state == "sent" and (run.was_abandoned or it not in before)]
        _follow_up(run, definition, sent)
    if age >= UNDELIVERABLE_AFTER or not any(notice.state == "pending" for notice in notices):
        _close(lease, notices)
        return
    now = host.now()
    pause = min(max(age, timedelta(seconds=30)), timedelta(hours=1))
    lease.save(transitions.postpone_notices(transitions.record_notices(lease.run, notices), now + pause, now))
    if lease.run.is_near(now):
        queues.send([lease.run])


def _definition_for(run: Run) -> Definition | None:
    """A review goes by the job as it is now. None if that is gone."""
    if run.one_off_process or not run.is_review:
        return definitions.get(run.job, run.definition)
    job = jobs.get(run.job)
    return definitions.get(job.job, job.definition) if job else None


def _plan(lease: Lease, definition: Definition) -> list[Notice]:
    run = lease.run
    if run.backfill and run.is_review:
        return backfills.summary(run, definition)
    if run.backfill and not is_program(run.user):
        backfills.follow(run, definition, host.now())
    due = monitoring.notices_of(run, definition)
    addressed = list(recipients.addressed(due, definition))
    if was_requested_by_hand(run) and not is_program(run.user):
        addressed.append(Notice(event=event_of(run) or "skipped", channel="alert", to=run.user))
    notices = _unique(addressed, run)
    # It is no fault that the role hears for a program.
    expected = (None, "owner") if is_program(definition.owner) else (None,)
    if any(notice.instead_of not in expected for notice in notices):
        log().warning("A notification has nobody to go to, so others hear.", job=run.job, run_id=run.id)
        measure(Undeliverable=1)
    if due:
        _save_notices(lease, notices)  # before they leave the job's outbox
    return notices


def _unique(notices: Iterable[Notice], carrier: Run) -> list[Notice]:
    """A person hears of a run once; a program gets each event that it asked for."""
    unique: dict[tuple[str, ...], Notice] = {}
    for notice in notices:
        event = notice.event if carrier.is_review or notice.channel == "destination" else ""
        first = unique.setdefault(identity := (notice.channel, notice.to, event), notice)
        unique[identity] = replace(first, attach=first.attach or notice.attach)
    return list(unique.values())


def _follow_up(run: Run, definition: Definition, sent: list[Notice]) -> None:
    """A notice that was slow or retried may have arrived after newer news. That is then told again."""
    sent = [it for it in sent if it.channel != "alert"]  # those are listed by when they were decided
    job = monitoring.note_delivery(run, sent)
    if not (job and job.monitor and (last := job.monitor.last)):
        return
    misled = {(it.channel, it.to) for it in sent if is_superseded(it, last)}
    if misled:
        due = corrections(job, last, definition)
        if again := [it for it in recipients.addressed(due, definition) if (it.channel, it.to) in misled]:
            reviews.tell(definition, _unique(again, run))


def _send(lease: Lease, definition: Definition, notices: list[Notice], deadline: Deadline) -> list[Notice]:
    from chalicelib.notifications.delivery import (
        Sender,  # brings in mail and HTTP, which most runs never need
    )

    sender, notices = Sender(lease.run, definition, lease.data), list(notices)
    pending = [index for index, notice in enumerate(notices) if notice.state == "pending"]
    for index in pending:
        # Marked as sent only afterwards: a crash in between repeats a notice, and never loses one.
        notices[index] = sender.deliver(notices[index])
        if deadline.has_passed or index == pending[-1]:
            break
        try:
            _save_notices(lease, notices)
        except LeaseLost:
            break  # to follow up: only this worker knows how late its notice was. Its next save ends it.
    return notices


def _close(lease: Lease, notices: list[Notice]) -> None:
    """Only now is the expiry set."""
    if untried := sum(notice.state == "pending" for notice in notices):
        measure(Undeliverable=untried)  # the sender counts those that it gives up on
    notices = [
        replace(notice, state="undeliverable") if notice.state == "pending" else notice for notice in notices
    ]
    run = lease.run
    for notice in notices:
        if notice.state == "undeliverable":
            log().error(f"A notification is undeliverable: {notice.error}", job=run.job, run_id=run.id)
    lease.save(transitions.close(transitions.record_notices(run, notices), host.now()))


def _save_notices(lease: Lease, notices: list[Notice]) -> None:
    lease.save(transitions.renew(transitions.record_notices(lease.run, notices), host.now()))
