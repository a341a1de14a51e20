"""Commands that list, show, pause, resume and delete jobs."""

from collections.abc import Iterable
from typing import Annotated, get_args

import typer
from rich.text import Text

from chalicelib.cli.arguments import (
    JobArgument,
    Kind,
    OptionalJob,
    address,
    exactly_one,
)
from chalicelib.cli.offline import print_times
from chalicelib.cli.output import (
    AsJson,
    coloured,
    facts,
    line,
    print_json,
    print_listing,
    say,
    table,
    utc,
    warn,
    write,
)
from chalicelib.cli.runs import print_runs
from chalicelib.cli.servers import connect
from duebell import Job
from duebell.jobs import HealthStatus

WholeGroup = Annotated[str | None, typer.Option(metavar="NAME", help="Every job of this group.")]

ON_REQUEST = "Only on request"
_SHOWN = 5


def jobs(
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Only this group's.")] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="Part of group/name.")] = None,
    owner: Annotated[str | None, typer.Option(metavar="USER", help="Only this user's.")] = None,
    failing: Annotated[bool, typer.Option("--failing", help="Only those that are failing.")] = False,
    unhealthy: Annotated[bool, typer.Option("--unhealthy", help="Only those that are not ok.")] = False,
    as_json: AsJson = False,
) -> None:
    """List jobs."""
    found = connect().jobs(group=group, search=search, owner=owner, failing=failing, unhealthy=unhealthy)
    if as_json:
        return print_listing(found)
    return print_jobs(found)


def print_jobs(found: Iterable[Job]) -> None:
    rows = [(it.address, _state(it), None if _is_blocked(it) else it.next_time, _causes(it)) for it in found]
    table(("job", "state", "next", "schedule"), rows, empty="There are no such jobs.")


def print_unhealthy(found: Iterable[Job]) -> None:
    """The worst first."""
    worst = sorted(found, key=lambda job: get_args(HealthStatus).index(job.health.status))
    if rows := [(job.address, _state(job), job.health.reason) for job in worst if job.health.status != "ok"]:
        table(("job", "state", "reason"), rows, empty="")


def show(job: JobArgument, as_json: AsJson = False) -> None:
    """Show a job, its schedule in words, its next times and last runs."""
    from chalicelib.documents.writing import to_yaml

    client = connect()
    found = client.get_job(job)
    if as_json:
        print_json(found)
        return
    about = {
        "Job": found.address,
        "Description": found.job.get("description"),
        "State": line(coloured(found.state), _pause_details(found)),
        "Health": line(
            coloured(found.health.status), f": {found.health.reason}" if found.health.reason else ""
        ),
        "Run": found.health.run,
        "Schedule": found.schedule or (None if found.triggers else ON_REQUEST),
        "Triggers": "; ".join(found.triggers),
        "Webhook": found.webhook_url,
        "Expects": "; ".join(found.expectations),
        "Waits for": ", ".join(found.waits_for),
        "Starts": ", ".join(found.starts),
        "Owner": found.owner,
        "Role": found.role,
        "Revision": found.revision,
    }
    say(facts(about))
    warn(found.warnings)
    if found.coming and not _is_blocked(found):
        say("\n", Text("Next times", "bold"))
        print_times(map(utc, found.coming), found.job.get("timezone", "UTC"))
    if last_runs := list(client.runs(job, limit=_SHOWN)):
        say()
        print_runs(last_runs)
    write("\n" + to_yaml([found.job]))


def pause(
    job: OptionalJob = None,
    group: WholeGroup = None,
    until: Annotated[str | None, typer.Option(metavar="T", help="A time, or a duration from now.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Shown with the job.")] = None,
    hold: Annotated[bool | None, typer.Option("--hold/--no-hold", help="Hold requested runs too.")] = None,
    as_json: AsJson = False,
) -> None:
    """Stop a job's, or a group's, scheduled runs. Paused time is never made up."""
    exactly_one(JOB=job, group=group)
    if group is None:
        _print_state(connect().pause(job or "", until=until, reason=reason, hold=hold), as_json)
    else:
        _print_states(connect().pause_group(group, until=until, reason=reason, hold=hold), as_json)


def resume(job: OptionalJob = None, group: WholeGroup = None, as_json: AsJson = False) -> None:
    """Let a paused job, or a group's, fire again."""
    exactly_one(JOB=job, group=group)
    if group is None:
        _print_state(connect().resume(job or ""), as_json)
    else:
        _print_states(connect().resume_group(group), as_json)


def delete(
    name: Annotated[str, typer.Argument(metavar="JOB", help="group/name or, with --kind, a name.")],
    kind: Annotated[Kind, typer.Option(help="What to delete.")] = Kind.JOB,
) -> None:
    """Delete a job, or a process, calendar, role or identity."""
    if kind == Kind.JOB:
        connect().delete_job(name := address(name))
    else:
        connect().delete_document(kind, name)
    say(f"{kind} {name} ", coloured("deleted"))


def _print_state(job: Job, as_json: bool) -> None:
    if as_json:
        return print_json(job)
    coming = f"; next at {utc(job.next_time)}" if job.next_time else ""
    return say(f"{job.address} is ", coloured(job.state), _pause_details(job), coming)


def _print_states(found: list[Job], as_json: bool) -> None:
    if as_json:
        print_json({"items": found, "next": None})
        return
    for job in found:
        _print_state(job, as_json)


def _is_blocked(job: Job) -> bool:
    return job.health.status == "blocked"


def _causes(job: Job) -> str:
    return "; ".join(filter(None, [job.schedule, *job.triggers])) or ON_REQUEST


def _state(job: Job) -> Text:
    held = ", held" if job.paused and job.paused.hold else ""
    health = () if job.health.status == "ok" else (", ", coloured(job.health.status))
    return line(coloured(job.state), held, *health)


def _pause_details(job: Job) -> str:
    if not (pause := job.paused):
        return ""
    parts = {" by ": pause.by, " until ": utc(pause.until) if pause.until else None, ": ": pause.reason}
    held = " with its runs held" if pause.hold else ""
    return held + "".join(word + value for word, value in parts.items() if value)
