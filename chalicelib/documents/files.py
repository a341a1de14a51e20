"""Loads documents from files, folders and stdin, with a line for every fault. Never imported in Lambda."""

import json
import os
import pathlib
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from chalicelib.documents.bare_numbers import is_in_data
from chalicelib.documents.checking import check_document
from chalicelib.documents.json_input import checked_json, too_large
from chalicelib.documents.process_calls import check_process_calls
from chalicelib.documents.reading import Fill, Parsed, ParseError, parse
from chalicelib.documents.validation import merged
from chalicelib.documents.values import Values
from chalicelib.errors import FieldError, Invalid, RequestError
from chalicelib.model import limits
from chalicelib.model.documents import Document, Job, Process
from chalicelib.model.fields import JsonObject

__all__ = ["FileFault", "Loaded", "calendars_of", "label", "load", "read_values"]

FILE_BYTES = 10 * limits.MB
SUFFIXES = (".yaml", ".yml", ".json")
STANDARD_INPUT = "-"

PathLike = str | pathlib.Path


@dataclass(frozen=True)
class FileFault(FieldError):
    file: str = ""
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {super().__str__()}"


@dataclass(frozen=True)
class Source:
    """A parsed document and the name of its file."""

    file: str
    parsed: Parsed

    def locate(self, fault: FieldError) -> FileFault:
        return FileFault(fault.message, fault.path, self.file, self.parsed.line(fault.path))


@dataclass(frozen=True)
class Loaded(Source):
    document: Document


def label(document: Document) -> str:
    """`job billing/remind`: no two documents share one."""
    return f"{document.kind} {document.address if isinstance(document, Job) else document.name}"


def load(
    paths: Sequence[PathLike],
    *,
    now: datetime,
    values: PathLike | Sequence[PathLike] | None = None,
    fill: Fill | None = None,
    warnings: list[FileFault] | None = None,
) -> list[Loaded]:
    """Load and validate every document at these paths, or raise one `Invalid` with all their faults.

    `warnings` gets those that only the files' text can show.
    """
    warnings = [] if warnings is None else warnings
    layers = [values] if isinstance(values, str | pathlib.Path) else values or []
    fill = Values(*(_mapping_in(each, warnings) for each in layers)).fill if layers else fill
    faults: list[FileFault] = []
    files = _files(paths, leave_out=layers)
    written = [each for file in files for each in _read(file, fill, faults)]
    warnings += (
        each.locate(it) for each in written for it in each.parsed.lossy_numbers if is_in_data(it.path)
    )
    calendars = calendars_of(written)
    loaded: dict[str, Loaded] = {}
    for each in written:
        found: list[FieldError] = []
        try:
            document = check_document(each.parsed.value, now=now, calendars=calendars, offline=True)
            this = Loaded(each.file, each.parsed, document)
            if (first := loaded.setdefault(label(document), this)) is not this:
                found = [
                    FieldError(
                        f"The {label(document)} is defined twice, first at {_place(first)}.", ("name",)
                    )
                ]
        except RequestError as error:
            found = error.faults
        faults += map(each.locate, merged(each.parsed.faults, found))
    faults += _call_faults(list(loaded.values()))
    if faults:
        order = {_shown_name(file): index for index, file in enumerate(files)}
        raise Invalid(*sorted(faults, key=lambda fault: (order[fault.file], fault.line or 0)))
    if not loaded:
        raise Invalid(f"There are no documents in {', '.join(map(_shown_name, paths))}.")
    return list(loaded.values())


def _call_faults(loaded: list[Loaded]) -> Iterator[FileFault]:
    """Check only arguments: a process that is not in the files may exist on the server."""
    processes = {each.document.name: each.document for each in loaded if isinstance(each.document, Process)}
    for each in loaded:
        if isinstance(each.document, Job | Process):
            faults = check_process_calls(each.document.steps, processes)
            yield from (each.locate(fault) for fault in faults if "with" in fault.path)


def calendars_of(written: Iterable[Source]) -> dict[str, object]:
    """The window of each calendar among these documents."""
    documents = (each.parsed.value for each in written if isinstance(each.parsed.value, dict))
    return {
        document["name"]: document["window"]
        for document in documents
        if document.get("kind") == "calendar"
        and isinstance(document.get("name"), str)
        and "window" in document
    }


def read_values(*paths: PathLike) -> Values:
    return Values(*(_mapping_in(each, []) for each in paths))


def _mapping_in(path: PathLike, warnings: list[FileFault]) -> JsonObject:
    faults: list[FileFault] = []
    written = _read(path, None, faults)
    for each in written:
        warnings += map(each.locate, each.parsed.lossy_numbers)
        try:
            faults += map(
                each.locate, each.parsed.faults + checked_json(each.parsed.value, limits.DOCUMENT_BYTES)[1]
            )
        except RequestError as error:
            faults += map(each.locate, error.faults)
    if len(written) > 1 or any(not isinstance(each.parsed.value, dict) for each in written):
        faults.append(FileFault("Expected one mapping of names to values.", file=_shown_name(path)))
    if faults:
        raise Invalid(*faults)
    return dict(written[0].parsed.value) if written else {}


def _place(written: Source) -> str:
    return f"{written.file}:{written.parsed.line(('name',))}"


def _shown_name(path: PathLike) -> str:
    return "<stdin>" if str(path) == STANDARD_INPUT else str(path)


def _files(paths: Sequence[PathLike], leave_out: Sequence[PathLike]) -> list[pathlib.Path]:
    """Each file once, however many of the paths lead to it."""
    unique: dict[str, pathlib.Path] = {}
    for path in map(pathlib.Path, paths):
        for file in _in_folder(path) if path.is_dir() else [path]:
            unique.setdefault(os.path.realpath(file), file)
    for other in leave_out:
        unique.pop(os.path.realpath(other), None)
    return list(unique.values())


def visible_files(folder: pathlib.Path, unreadable: Callable[[OSError], None]) -> Iterator[pathlib.Path]:
    """At any depth, in order. Hidden files and folders, such as .git and the sandbox's .duebell, are skipped."""
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (pathlib.Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _in_folder(folder: pathlib.Path) -> Iterator[pathlib.Path]:
    def refuse(error: OSError) -> None:  # skipping it would let --prune delete its jobs
        raise Invalid(FileFault(f"Cannot read it: {error.strerror}.", file=str(error.filename)))

    return (file for file in visible_files(folder, refuse) if file.name.lower().endswith(SUFFIXES))


def _read(path: PathLike, fill: Fill | None, faults: list[FileFault]) -> list[Source]:
    """Parse a file's documents up to the first fatal error, which is added to `faults`."""
    name = _shown_name(path)
    written: list[Source] = []
    try:
        for parsed in parse(_text(path), fill):
            written.append(Source(name, parsed))
    except OSError as error:
        faults.append(FileFault(f"Cannot read it: {error.strerror}.", file=name))
    except ParseError as error:
        faults.append(FileFault(str(error), file=name, line=error.line))
    return written


def _text(path: PathLike) -> str:
    if str(path) == STANDARD_INPUT:
        data = sys.stdin.buffer.read(FILE_BYTES + 1)
    else:
        with pathlib.Path(path).open("rb") as file:
            data = file.read(FILE_BYTES + 1)
    if len(data) > FILE_BYTES:
        raise ParseError(too_large(FILE_BYTES), 1)
    try:
        return data.decode(json.detect_encoding(data))  # the encodings that YAML and JSON allow
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ParseError(
            f"The byte {error.object[error.start]:#04x} is not UTF-8. Save the file as UTF-8.", line
        ) from None
