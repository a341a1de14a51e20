"""The protocol's guards, each as a patch that takes it out. With any one gone, the simulation must fail."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import Mock, patch

from chalicelib import host
from chalicelib.dispatcher import rescuer
from chalicelib.executor import follow_ups, handler
from chalicelib.executor.other_runs import OtherRuns
from chalicelib.flow import remote, trigger_rules
from chalicelib.model import changes
from chalicelib.model.fields import instant_text
from chalicelib.model.jobs import JobState
from chalicelib.model.news import Announcement
from chalicelib.notifications import notifier
from chalicelib.operations import approvals as deciding
from chalicelib.scheduling import reviews
from chalicelib.storage import approvals, event_queue, jobs, leases, runs, tickets
from chalicelib.storage.items import JOB_STATES, RUN_KEYS, RUNS, JobStateItem, RunItem
from chalicelib.storage.tables import is_still


def the_lease_in_the_claim():
    return patch.object(leases, "is_claimable", lambda now: RunItem.due_at <= instant_text(now))


@contextmanager
def the_due_time():
    is_claimable = leases.is_claimable
    is_new = (RunItem.status == "scheduled") & RunItem.token.does_not_exist()
    with (
        patch.object(leases, "is_claimable", lambda now: is_claimable(now) | is_new),
        patch.object(handler, "_wait_until_due", lambda _: True),
    ):
        yield


def the_token_on_the_final_write():
    is_held = leases.is_held

    def unless_final(run):
        return is_still(RunItem.signals, run.signals) if run.status.is_final else is_held(run)

    return patch.object(leases, "is_held", unless_final)


def the_signals_on_a_workers_write():
    return patch.object(leases, "is_held", lambda run: RunItem.token == run.token)


def the_outbox():
    """The runs are then recorded from memory, after the cursor has moved."""
    attributes = jobs._attributes
    return patch.object(jobs, "_attributes", lambda job: attributes(replace(job, outbox=[])))


def the_version_on_the_cursor():
    return _job_updates_without("version =")


def the_condition_on_the_lock():
    return _job_updates_without("lock =")


def the_resend():
    return patch.object(rescuer, "resend", lambda _: None)


def the_withdrawn_list():
    return patch.object(JobState, "withdrew", lambda *_: False)


def the_condition_on_recording_a_run():
    put = RUNS.put
    return patch.object(RUNS, "put", lambda key, values, _: put(key, values, None))


def the_tickets():
    return patch.object(tickets, "before", lambda *_, **__: iter(()))


def the_reserving_of_a_key():
    return patch.object(runs, "reserve_key", lambda _address, _key, run_id: run_id)


def the_wake_time_until_notified():
    """The final write then ends all looking after the run, and the notifications follow it."""
    attributes = runs.attributes

    def without_wake_time(run):
        return attributes(replace(run, wake_at=None) if run.status.is_final and not run.kept_until else run)

    return patch.object(runs, "attributes", without_wake_time)


def the_status_on_a_move():
    update = RUNS.update

    def perhaps_unguarded(key, actions, condition):
        is_a_move = any(
            repr(action).startswith("cancel =") and "successor" in repr(action) for action in actions
        )
        return update(key, actions, RunItem.status.exists() if is_a_move else condition)

    return patch.object(RUNS, "update", perhaps_unguarded)


def the_condition_on_passing_a_key():
    put = RUN_KEYS.put
    return patch.object(RUN_KEYS, "put", lambda key, values, _: put(key, values, None))


def the_token_of_remote_work():
    """Each call then has a token of its own."""
    return patch.object(remote, "digest", lambda _: host.new_id())


def the_stop_of_remote_work():
    return patch.object(remote._RemoteAttempt, "_stop", remote._RemoteAttempt._end)


def the_withdrawal_of_the_next_time():
    """A change then leaves out the run that a tick may be storing."""
    settled = changes.settled

    def without_it(job, definition, now):
        after = settled(job, definition, now)
        return replace(after, withdrawn=[time for time in after.withdrawn if time != after.next_time])

    return patch.object(changes, "settled", without_it)


def the_calendar_at_admission():
    return patch.object(OtherRuns, "is_closed", lambda *_: False)


def the_key_of_an_event():
    return patch.object(trigger_rules, "own_key", lambda _: None)


def the_queue_behind_a_sent_event():
    return patch.object(event_queue, "send", lambda _: None)


def the_wake_time_until_followed():
    """A crash after the final write then leaves the followers out."""
    start = follow_ups.start
    return patch.object(follow_ups, "start", lambda run, job: job and start(run, job))


def the_review_at_a_deadline():
    return patch.object(reviews, "request", lambda *_: None)


def the_correction_of_stale_news():
    return patch.object(notifier, "is_superseded", lambda *_: False)


def the_end_of_a_throttle():
    return patch.object(Announcement, "_end_throttles", lambda _: None)


def the_condition_on_an_answer():
    save = approvals.save
    return patch.object(approvals, "save", lambda old, new: save(old and approvals.get(new.run, new.id), new))


def the_waking_by_an_answer():
    return patch.object(deciding, "run_requests", Mock())


def _job_updates_without(part):
    update = JOB_STATES.update

    def perhaps_unguarded(key, actions, condition):
        if part in repr(condition):
            condition |= JobStateItem.version.exists()
        return update(key, actions, condition)

    return patch.object(JOB_STATES, "update", perhaps_unguarded)


GUARDS = {name.removeprefix("the_"): guard for name, guard in dict(vars()).items() if name.startswith("the_")}
