"""`duebell import`: reads the files, checks what an importer makes of them, and prints the report."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chalicelib import host
from chalicelib.cli.output import AsJson, note, print_json, spinner, write
from chalicelib.errors import Invalid, RequestError
from chalicelib.importers import FORMATS

if TYPE_CHECKING:
    from chalicelib.importers.results import EcsTask, Result
    from chalicelib.importers.sources import Source

Format = StrEnum("Format", FORMATS)  # type: ignore[misc]

Several = list[str] | None

_ECS_TASK = re.compile(
    r"((?:arn:[\w:-]+:cluster/)?[\w-]+)/((?:arn:[\w:-]+:task-definition/)?[\w-]+(?::\d+)?)"
)


def import_files(
    format_: Annotated[
        Format, typer.Argument(metavar="FORMAT", case_sensitive=False, help="The old scheduler.")
    ],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Files, folders, or - for standard input."),
    ] = None,
    account: Annotated[
        bool, typer.Option("--account", help="Read eventbridge from your AWS account, in place of files.")
    ] = False,
    region: Annotated[
        str | None, typer.Option(metavar="NAME", help="For --account. [default: your AWS profile's]")
    ] = None,
    ecs: Annotated[
        str | None, typer.Option(metavar="CLUSTER/TASK_DEFINITION", help="Run commands and containers there.")
    ] = None,
    subnet: Annotated[Several, typer.Option(metavar="ID", help="For --ecs on Fargate.")] = None,
    security_group: Annotated[Several, typer.Option(metavar="ID", help="With --subnet.")] = None,
    timezone: Annotated[
        str, typer.Option(metavar="ZONE", help="The old scheduler's, where a file names none.")
    ] = "UTC",
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Put every job in this group.")] = None,
    user_column: Annotated[
        bool | None,
        typer.Option(
            "--user-column/--no-user-column", help="Whether crontabs name a user before each command."
        ),
    ] = None,
    for_values: Annotated[
        bool,
        typer.Option("--for-values", help="Write ${ as $${, for files that will be applied with --values."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Turn another scheduler's files into paused jobs, or .ics into a calendar. Exits 1 if any entry is broken."""
    from chalicelib.cli import eventbridge_account, import_report
    from chalicelib.documents.writing import to_yaml
    from chalicelib.importers.conversions import as_name
    from chalicelib.importers.results import Options, Result
    from chalicelib.timing import parse_zone

    if account and format_ != "eventbridge":
        raise typer.BadParameter("--account goes with the format eventbridge.")
    if account == bool(paths):
        raise typer.BadParameter(
            "Give either PATH or --account." if format_ == "eventbridge" else "Give a PATH."
        )
    if region and not account:
        raise typer.BadParameter("--region goes with --account.")
    if ecs is not None and format_ not in ("crontab", "kubernetes"):
        raise typer.BadParameter("--ecs goes with the formats crontab and kubernetes.")
    task = _ecs_task(ecs, subnet or [], security_group or [])
    try:
        zone = parse_zone(timezone)
    except Invalid as error:
        raise typer.BadParameter(str(error), param_hint="--timezone") from None
    if group is not None and as_name(group) != group:
        raise typer.BadParameter(f"Expected a name such as {as_name(group)!r}.", param_hint="--group")
    importer = import_module(f"chalicelib.importers.{format_}")
    result = Result(Options(host.now(), zone, group, user_column, task))
    with spinner("Importing"):
        sources = (
            list(_sources(paths, importer.SUFFIXES, result))
            if paths
            else eventbridge_account.read(region, result)
        )
        importer.read(sources, result)
        documents, ready = _checked(result)
    escaped = _escaped(documents)
    if as_json:
        print_json(escaped if for_values else documents)
    else:
        write(to_yaml(escaped if for_values else documents))
    import_report.print_notes(result.notes, sources)
    note(import_report.summary(documents, result.notes, ready))
    if task and not task.subnets:
        note("A task on Fargate, or with the network mode awsvpc, needs --subnet too.")
    if escaped != documents and not for_values:
        note("Some text has ${ in it. To apply it with --values, import it with --for-values.")
    if not documents or any(each.verdict == "error" for each in result.notes):
        raise typer.Exit(1)


def _ecs_task(ecs: str | None, subnets: list[str], security_groups: list[str]) -> "EcsTask | None":
    from chalicelib.importers.results import EcsTask

    if (subnets and ecs is None) or (security_groups and not subnets):
        raise typer.BadParameter("--security-group goes with --subnet, and that with --ecs.")
    if ecs is None:
        return None
    if not (parts := _ECS_TASK.fullmatch(ecs)):
        raise typer.BadParameter("Expected CLUSTER/TASK_DEFINITION, such as main/tools.", param_hint="--ecs")
    return EcsTask(parts[1], parts[2], tuple(subnets), tuple(security_groups))


def _sources(paths: Sequence[Path], suffixes: Sequence[str], result: "Result") -> Iterator["Source"]:
    from chalicelib.documents.files import FILE_BYTES, visible_files
    from chalicelib.documents.json_input import too_large
    from chalicelib.importers.sources import Place, Source

    def unreadable(error: OSError) -> None:
        result.error(Place(str(error.filename)), f"Cannot read it: {error.strerror}.")

    seen = set()
    for path in paths:
        in_folder = (file for file in visible_files(path, unreadable) if _is_wanted(file.name, suffixes))
        for file in in_folder if path.is_dir() else [path]:
            if (real := os.path.realpath(file)) in seen:
                continue
            seen.add(real)
            name = "<stdin>" if str(file) == "-" else str(file)
            try:
                if str(file) == "-":
                    data = sys.stdin.buffer.read(FILE_BYTES + 1)
                else:
                    with file.open("rb") as opened:
                        data = opened.read(FILE_BYTES + 1)
            except OSError as error:
                unreadable(error)
                continue
            if len(data) > FILE_BYTES:
                result.error(Place(name), too_large(FILE_BYTES))
            else:
                yield Source(name, data, in_folder=file != path)


def _is_wanted(name: str, suffixes: Sequence[str]) -> bool:
    """Skip the backups that editors and package managers leave, as cron does."""
    has_suffix = not suffixes or name.lower().removesuffix(".sample").endswith(tuple(suffixes))
    return has_suffix and not re.search(r"^#|(~|\.(bak|orig|dpkg-\w+|rpm\w+))$", name)


def _checked(result: "Result") -> tuple[list[dict[str, Any]], int]:
    """The documents that pass `duebell check`, each after those that it needs, and how many jobs are ready."""
    from chalicelib.cli.aws_names import to_boto3_names
    from chalicelib.documents import check_document
    from chalicelib.importers.results import Note

    passed: dict[object, dict[str, Any]] = {}
    ready = 0
    for index, entry in enumerate(result.entries):
        document, needs = (
            entry.document,
            {key: result.shared[key] for key in entry.needs if key not in passed},
        )
        kind = document.get("kind", "job")
        label = (
            f"{kind} {document['group']}/{document['name']}"
            if kind == "job"
            else f"{kind} {document['name']}"
        )
        try:
            if "steps" in document:
                document["steps"] = list(map(to_boto3_names, document["steps"]))
            for each in (*needs.values(), document):
                check_document(each, now=result.options.now)
        except RequestError as error:
            result.error(entry.place, f"The {label} is left out. {' '.join(map(str, error.faults))}")
        else:
            passed.update([*needs.items(), (index, document)])
            result.notes.append(Note(entry.place, "imported", label + ", ready to resume" * entry.is_ready))
            ready += entry.is_ready
    return list(passed.values()), ready


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {_escaped(key): _escaped(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_escaped(part) for part in value]
    return value.replace("${", "$${") if isinstance(value, str) else value
