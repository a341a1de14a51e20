"""The stack's tables, queues and bucket, made in moto from the template that makes them on AWS."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ruamel.yaml import YAML

from chalicelib import host, project
from chalicelib.actions import identity
from chalicelib.sandbox.cloud import ACCOUNT, REGION
from chalicelib.sandbox.moto_adapter import resources as moto
from chalicelib.settings import DEFAULT_POOL, settings
from chalicelib.storage import connections
from chalicelib.storage.ticks import RESCHEDULINGS

MAIL_FROM = "duebell@example.com"


@contextmanager
def deployed(*, url: str, pools: Iterable[str] = (), code: Path | None = None) -> Iterator[None]:
    """Give this process the settings of a deployment, and create the resources that moto lacks."""
    variables = {
        "STAGE": "dev",
        "ACCOUNT": ACCOUNT,
        "PARTITION": "aws",
        "SHARDS": "2",
        "POOLS": ",".join(dict.fromkeys([DEFAULT_POOL, *pools])),
        "PUBLIC_URL": url,
        "MAIL_FROM": MAIL_FROM,
        "ALLOWED_NETWORKS": "127.0.0.0/8,::1/128",
        "CODE_DIR": str(code.resolve()) if code else "",
        "SANDBOX": "true",
    }
    try:
        with patch.dict(os.environ, {f"DUEBELL_{name}": value for name, value in variables.items()}):
            _reset_caches()
            _create_missing()
            yield
    finally:
        _reset_caches()


def _reset_caches() -> None:
    settings.cache_clear()
    connections.reset()
    identity.reset()


@cache
def _declared() -> dict[str, Any]:
    resources: dict[str, Any] = YAML(typ="safe").load(project.ROOT / "infra" / "stack.yaml")["Resources"]
    return resources


def _name(value: dict[str, str]) -> str:
    text = value["Fn::Sub"].replace("${AWS::StackName}", settings().stack)
    return text.replace("${AWS::AccountId}", ACCOUNT).replace("${AWS::Region}", REGION)


def _create_missing() -> None:
    for resource in _declared().values():
        if resource["Type"] == "AWS::DynamoDB::Table":
            moto.ensure_table(_name(resource["Properties"]["TableName"]), resource)
    moto.ensure_bucket(_name(_declared()["Bucket"]["Properties"]["BucketName"]))

    for name in map(settings().queue, settings().pools):
        _create_queue(name, _declared()["DefaultQueue"]["Properties"])
    _create_queue(settings().event_queue, _declared()["EventQueue"]["Properties"])

    moto.verify_sender(MAIL_FROM)


def _create_queue(name: str, properties: dict[str, Any]) -> None:
    redrive = properties["RedrivePolicy"]
    dead_letters = _declared()[redrive["deadLetterTargetArn"]["Fn::GetAtt"][0]]["Properties"]
    redrive = redrive | {"deadLetterTargetArn": moto.ensure_queue(_name(dead_letters["QueueName"]))}
    moto.ensure_queue(name, VisibilityTimeout=properties["VisibilityTimeout"], RedrivePolicy=redrive)


def earliest_wake() -> datetime | None:
    """The first time at which the dispatcher has work."""
    if RESCHEDULINGS.kind in moto.attribute_values(settings().table("settings"), "kind"):
        return host.now()
    return min(map(datetime.fromisoformat, moto.attribute_values(settings().stack, "wake_at")), default=None)
