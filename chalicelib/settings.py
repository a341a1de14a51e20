"""What differs between one deployment and another. All of it comes from the environment."""

import os
from functools import cache
from typing import NamedTuple

DEFAULT_POOL = "default"


class Settings(NamedTuple):
    stage: str
    region: str
    account: str
    partition: str
    pools: tuple[str, ...]
    # How many ways the wake indexes are split. It may be raised but never lowered,
    # because no tick would look in the shards that were dropped.
    shards: int
    # Where the API and the pages are served, for links; no slash at the end.
    url: str
    mail_from: str
    # Address ranges, such as 10.0.0.0/8, that `http` and webhooks may reach although they are private.
    allowed_networks: tuple[str, ...]
    # The sources whose events a rule brings from the default bus.
    event_sources: tuple[str, ...]
    # The folder of user code for `python` steps; empty if none was given.
    code_dir: str
    # True on moto, which checks no policy and runs no Lambda code.
    sandbox: bool

    @property
    def stack(self) -> str:
        """The name of the CloudFormation stack, and the start of each of its resources' names."""
        return f"duebell-{self.stage}"

    @property
    def bucket(self) -> str:
        return f"{self.stack}-{self.account}-{self.region}"

    @property
    def job_role_arn(self) -> str:
        return f"arn:{self.partition}:iam::{self.account}:role/{self.stack}-{self.region}-job"

    @property
    def event_queue(self) -> str:
        return f"{self.stack}-events"

    def table(self, name: str) -> str:
        return f"{self.stack}-{name}"

    def queue(self, pool: str) -> str:
        return f"{self.stack}-pool-{pool}"

    def function(self, name: str) -> str:
        return f"{self.stack}-{name}"

    def run_url(self, run_id: str) -> str:
        return f"{self.url}/runs/{run_id}"


def _variable(name: str, default: str = "") -> str:
    return os.environ.get(f"DUEBELL_{name}", default)


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


@cache
def settings() -> Settings:
    return Settings(
        stage=_variable("STAGE", "dev"),
        region=os.environ.get("AWS_REGION", "us-east-1"),
        account=_variable("ACCOUNT", "123456789012"),
        partition=_variable("PARTITION", "aws"),
        pools=_names(_variable("POOLS", DEFAULT_POOL)),
        shards=int(_variable("SHARDS", "2")),
        url=_variable("PUBLIC_URL").rstrip("/"),
        mail_from=_variable("MAIL_FROM"),
        allowed_networks=_names(_variable("ALLOWED_NETWORKS")),
        event_sources=tuple(filter(None, _variable("EVENT_SOURCES").split(","))),  # one may hold spaces
        code_dir=_variable("CODE_DIR"),
        sandbox=_variable("SANDBOX") == "true",
    )
