"""A job's `triggers`, and the deliveries that they hear. `scheduling/deliveries.py` makes the runs."""

import re
from collections.abc import Collection
from datetime import date
from fnmatch import fnmatchcase
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from chalicelib.model.fields import (
    NAME_PATTERN,
    InputModel,
    Json,
    JsonObject,
    Period,
    matching,
    one_or_many,
)
from chalicelib.model.steps import Condition
from chalicelib.timing.words import listed

TriggerKind = Literal["s3", "event", "webhook", "job", "after_last"]
# The way by which a delivery comes. Triggers of the kinds `s3` and `event` share one.
Channel = Literal["event", "webhook", "job", "after_last"]
Scheme = Literal["github", "standard", "stripe", "token"]
Outcome = Literal["successful", "error", "cancelled", "skipped"]

# How many `job` triggers may fire in a row. It ends a circle that saving cannot see, as through `job.run`.
MAX_HOPS = 50
S3_SOURCE = "aws.s3"
S3_CREATED = "Object Created"
JOB_PATTERN = rf"({NAME_PATTERN}/)?{NAME_PATTERN}"
_HOOK_SECRET = re.compile(r"\{\{\s*secret\(\s*(['\"])(hook-[\w.-]+)\1\s*\)\s*\}\}")


def job_address(text: str, own_group: str) -> str:
    return text if "/" in text else f"{own_group}/{text}"


def matches_glob(key: str, prefix: str, glob: str) -> bool:
    """The pattern may be for the whole key, or for its part after the prefix."""
    return any(fnmatchcase(name, glob) for name in (key, key.removeprefix(prefix).lstrip("/")))


def _no_template(text: str) -> str:
    if "{{" in text:
        raise ValueError(
            "This is matched as it is written, so it is never a template. Use `if` for a condition."
        )
    return text


def _hook_secret(text: str) -> str:
    if not _HOOK_SECRET.fullmatch(text.strip()):  # what came may be the secret itself, so it is not quoted
        raise ValueError(
            "Expected a secret whose name starts with hook-, as in \"{{ secret('hook-orders') }}\"."
        )
    return text


def _only_one(model: InputModel, keys: tuple[str, ...]) -> None:
    given = [key for key in keys if getattr(model, key) is not None]
    if len(given) != 1:
        got = f"; got {listed(given)}. Give each a trigger of its own" if given else ""
        raise ValueError(f"Expected one of {listed(keys, 'or')}{got}.")


Verbatim = Annotated[str, Field(max_length=1024), AfterValidator(_no_template)]
EventSource = Annotated[
    str, matching(r"[^\s*{}]([^*{}\n]{0,254}[^\s*{}])?", "a source such as billing, with no wildcard")
]
HookSecret = Annotated[str, AfterValidator(_hook_secret)]


class S3Filter(InputModel):
    bucket: Annotated[str, matching(r"[A-Za-z0-9][\w.-]{2,254}", "a bucket's name")]
    prefix: Verbatim = Field("", description="What the key starts with.")
    glob: Annotated[Verbatim, Field(min_length=1)] = Field(
        "*", description="Such as `*.csv`, for the key or its part after the prefix. `*` crosses `/`."
    )

    def matches(self, event: JsonObject) -> bool:
        key = event.get("key")
        return (
            (event.get("source"), event.get("detail-type")) == (S3_SOURCE, S3_CREATED)
            and event.get("bucket") == self.bucket
            and isinstance(key, str)
            and key.startswith(self.prefix)
            and matches_glob(key, self.prefix, self.glob)
        )


class EventFilter(InputModel):
    source: EventSource
    type: Annotated[Verbatim, Field(min_length=1)] | None = Field(
        None, description="EventBridge's `detail-type`. Left out, any."
    )

    def matches(self, event: JsonObject) -> bool:
        return event.get("source") == self.source and self.type in (None, event.get("detail-type"))


class Webhook(InputModel):
    github: HookSecret | None = None
    standard: HookSecret | None = Field(None, description="Standard Webhooks.")
    stripe: HookSecret | None = None
    token: HookSecret | None = Field(None, description="A bearer token.")

    @model_validator(mode="after")
    def _has_one_scheme(self) -> Self:
        _only_one(self, get_args(Scheme))
        return self

    @property
    def scheme(self) -> Scheme:
        schemes: tuple[Scheme, ...] = get_args(Scheme)
        return next(scheme for scheme in schemes if getattr(self, scheme))

    @property
    def secret_name(self) -> str:
        return _HOOK_SECRET.sub(r"\2", getattr(self, self.scheme).strip())


class Delivery(NamedTuple):
    """Something that has happened, as it is offered to a job."""

    channel: Channel
    id: Json  # the same in each repeat of it; None if every delivery is new
    event: JsonObject
    # The triggers that it may reach, by index: for a webhook, those that it was verified for.
    only: Collection[int] | None = None
    day: date | None = None  # the run's `today`, if not the present day
    hops: int = 0  # how many `job` triggers in a row have led to it
    follows_backfill: bool = False


class TriggerSpec(InputModel):
    s3: S3Filter | None = Field(None, description="When an object is created.")
    event: EventFilter | None = Field(None, description="When such an event comes.")
    webhook: Webhook | None = Field(None, description="When the job's hook is called with this proof.")
    job: Annotated[str, matching(JOB_PATTERN, "a job as group/name")] | None = Field(
        None, description="When a run of that job ends. A name alone is in the same group."
    )
    after_last: Period | None = Field(None, description="This long after the job's last run ended.")

    status: Annotated[list[Outcome], Field(min_length=1), one_or_many(Outcome)] = Field(
        ["successful"], description="With `job`: which endings count."
    )
    condition: Condition | None = Field(None, alias="if", description="Start a run only if this is true.")
    params: dict[str, Json] = Field({}, description="Override the job's own. Templates see `event`.")
    key: str | None = Field(None, description="An expression. One run starts for each of its values.")

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        _only_one(self, get_args(TriggerKind))
        if "status" in self.model_fields_set and not self.job:
            raise ValueError("status goes only with job.")
        return self

    @property
    def kind(self) -> TriggerKind:
        kinds: tuple[TriggerKind, ...] = get_args(TriggerKind)
        return next(kind for kind in kinds if getattr(self, kind))

    def hears(self, channel: Channel, event: JsonObject, own_group: str) -> bool:
        if source := self.s3 or self.event:
            return channel == "event" and source.matches(event)
        if self.job and channel == "job":
            return event["job"] == job_address(self.job, own_group) and event["status"] in self.status
        return channel == self.kind
