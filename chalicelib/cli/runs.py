"""Commands that request, list, cancel and retry runs, and download their files."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from chalicelib.cli import timers
from chalicelib.cli.arguments import (
    JobArgument,
    Limit,
    OptionalJob,
    Params,
    RunArgument,
    Watch,
    address,
    assignments,
    exactly_one,
    types_of,
)
from chalicelib.cli.output import (
    AsJson,
    Failure,
    coloured,
    note,
    print_json,
    print_listing,
    say,
    spinner,
    table,
    utc,
    warn,
)
from chalicelib.cli.servers import connect
from chalicelib.cli.watching import print_or_follow, subject, took
from duebell import Run


def run(
    job: OptionalJob = None,
    process: Annotated[str | None, typer.Option(metavar="NAME", help="Run this process instead.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="The group to run a process in.")] = None,
    role: Annotated[str | None, typer.Option(metavar="NAME", help="The role to run a process under.")] = None,
    param: Params = None,
    at: Annotated[str | None, typer.Option(metavar="T", help="A time, or a duration from now.")] = None,
    key: Annotated[str | None, typer.Option(metavar="TEXT", help="Make one run for this key.")] = None,
    from_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Make or move a timer for each line of CSV or JSON Lines."),
    ] = None,
    watch: Watch = False,
    as_json: AsJson = False,
) -> None:
    """Run a job, or a process, now or later."""
    exactly_one(JOB=job, process=process)
    if job and group:
        raise typer.BadParameter("--group goes with --process; write a job as group/name.")
    if job and role:
        raise typer.BadParameter("--role goes with --process; a job has a role of its own.")
    if from_file:
        if job is None or param or at or key or watch:
            raise typer.BadParameter("--from-file takes a JOB, and all else from the file.")
        return timers.load(job, from_file, as_json)
    params = assignments(param) if param else None
    client = connect()
    if process is None:
        params = assignments(param, timers.accepted_types(client, job or "")) if param else None
        requested = client.run(job or "", params=params, at=at, key=key)
    else:
        if param:
            params = assignments(param, types_of(client.get_document("process", process).get("params")))
        requested = client.run_process(process, params=params, at=at, key=key, group=group, role=role)
    if not requested.created:
        note(f"The key {key!r} has a run already.")
    warn(requested.warnings)
    return print_or_follow(client, requested, watch, as_json)


def backfill(
    job: JobArgument,
    first: Annotated[str, typer.Option("--from", metavar="T", help="Inclusive, in the job's zone.")],
    last: Annotated[str, typer.Option("--to", metavar="T", help="Inclusive; a date is its whole day.")],
    as_json: AsJson = False,
) -> None:
    """Run a job for each occurrence in a span of time, oldest first."""
    answer = connect().backfill(job, first, last)
    if as_json:
        return print_json(answer)
    count = f"{answer.runs:,} run{'' if answer.runs == 1 else 's'}"
    return say(f"Backfilling {count} of {address(job)}, from {utc(answer.from_)} to {utc(answer.to)}.")


def runs(
    job: OptionalJob = None,
    job_option: Annotated[str | None, typer.Option("--job", hidden=True)] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    process: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    status: Annotated[str | None, typer.Option(metavar="WORD", help="Such as error or waiting.")] = None,
    first: Annotated[str | None, typer.Option("--from", metavar="T", help="Due then or later.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="T", help="Due then or earlier.")] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    job = job or job_option
    listing = connect().runs(
        job and address(job),
        group=group,
        process=process,
        user=user,
        status=status,
        from_=first,
        to=last,
        limit=limit,
    )
    if as_json:
        print_listing(listing)
        return
    print_runs(list(listing))
    if listing.cursor:
        note("There may be older runs: raise --limit.")


def print_runs(found: list[Run]) -> None:
    rows = [
        (
            run.id,
            subject(run),
            coloured(run.status),
            run.trigger,
            run.scheduled_time,
            took(run),
            run.reason or "",
        )
        for run in found
    ]
    table(("run", "job", "status", "trigger", "due", "took", "reason"), rows, empty="There are no such runs.")


def cancel(
    run: Annotated[str, typer.Argument(metavar="RUN|JOB", help="A run's id or, with --key or --all, a job.")],
    key: Annotated[str | None, typer.Option(metavar="TEXT", help="The key it was asked for with.")] = None,
    all_runs: Annotated[bool, typer.Option("--all", help="Every unfinished run of the job.")] = False,
    first: Annotated[str | None, typer.Option("--from", metavar="T", help="Those due then or later.")] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="T", help="Those due then or earlier.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Stop its on_failure steps too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Cancel a run, or all of a job's."""
    if all_runs:
        if key is not None:
            raise typer.BadParameter("Give either --all or --key.")
        return _cancel_all(run, first, last, force, as_json)
    if first or last:
        raise typer.BadParameter("--from and --to go with --all.")
    if key is not None and force:
        raise typer.BadParameter("--force takes a run's id, not --key.")
    if key is None and "/" in run:
        raise typer.BadParameter(f"{run} is a job: give a run's id, or add --key or --all.")
    cancelled = connect().cancel(run, key, force=force)
    if as_json:
        return print_json(cancelled)
    return say(f"Run {cancelled.id} is ", coloured(cancelled.status), ".")


def _cancel_all(job: str, first: str | None, last: str | None, force: bool, as_json: bool) -> None:
    client = connect()
    begun, noted = client.cancel_all(job, from_=first, to=last, force=force), None
    if not begun.done:
        note("None of these runs will start. Marking them goes on even if you stop this command.")
    for latest in client.watch_bulk_cancel(job, begun):
        if not latest.done and latest.cancelled != noted:
            note(f"{(noted := latest.cancelled):,} so far")
    if as_json:
        return print_json(latest)
    return say(f"Cancelled {latest.cancelled:,} run{'' if latest.cancelled == 1 else 's'} of {address(job)}.")


def retry(
    run: RunArgument,
    from_start: Annotated[bool, typer.Option("--from-start", help="Repeat what succeeded too.")] = False,
    watch: Watch = False,
    as_json: AsJson = False,
) -> None:
    """Make a new run that resumes a failed or cancelled one."""
    client = connect()
    retried = client.retry(run, from_start=from_start)
    print_or_follow(client, retried, watch, as_json)


def download(
    run: RunArgument,
    names: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help="All, if left out.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder, or - for standard output.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace files that are there.")] = False,
) -> None:
    """Download a run's files."""
    client = connect()
    names = names or [file.name for file in client.get_run(run).files]
    if not names:
        raise Failure(f"Run {run} has no files that you may read.")
    targets = {name: out / Path(name).name for name in names}
    if existing := [target for target in targets.values() if target.exists() and not force]:
        raise Failure(f"{existing[0]} is there already; --force replaces it.")
    for name, target in targets.items():
        content = client.download(run, name)
        if str(out) == "-":
            sys.stdout.buffer.writelines(content)
            continue
        out.mkdir(parents=True, exist_ok=True)
        # Write and rename, so that an interrupted download leaves no partial file.
        with spinner(f"Downloading {name}"), tempfile.TemporaryDirectory(dir=out) as folder:
            with Path(folder, "part").open("wb") as part:
                part.writelines(content)
            Path(part.name).replace(target)
        say(f"Saved {target}.")
