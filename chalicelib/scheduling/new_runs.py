"""Storing a run that was requested."""

from dataclasses import replace

from chalicelib.model.fields import Json, JsonObject
from chalicelib.model.runs import Run
from chalicelib.scheduling import job_queue, reviews
from chalicelib.storage import definitions, jobs, queues, runs
from chalicelib.storage.run_data import RunData
from chalicelib.telemetry import best_effort


def prepared(run: Run, params: JsonObject | None, event: Json = None, data: RunData | None = None) -> Run:
    """With its event, its params, its queue, and the count of the sweeps that came before it."""
    data = data or RunData(run.id)
    if event is not None:
        value = data.keep(event)
        run = replace(run, event=value, overflowed=run.overflowed or value.key is not None)
    if run.status.is_final:
        return run
    if not run.one_off_process:
        job = jobs.get(run.job)
        run = replace(run, sweeps_before=job.sweep_count if job else 0)
        run = job_queue.assigned(run, definitions.get(run.job, run.definition), params)
    if params:
        value = data.keep(params)
        run = replace(run, params=value, overflowed=run.overflowed or value.key is not None)
    return run


def store(run: Run) -> bool:
    """Record a prepared run and enqueue it. False if it was there already."""
    if not run.status.is_final:
        reviews.expect(run)
    is_new = runs.record(run)
    with best_effort("send the run", run_id=run.id):
        queues.send(job_queue.join([run], definitions.get(run.job, run.definition)))
    return is_new
