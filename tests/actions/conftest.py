import io
from threading import Event
from zoneinfo import ZoneInfo

import pytest

from chalicelib.actions import catalog, identity
from chalicelib.actions.base import ActionError, Context
from chalicelib.settings import settings
from chalicelib.templates import Scope, spellings

SECRET = "s3cr3t/+ key"


class Files(dict):
    def names(self):
        return list(self)

    def size(self, name):
        return len(self[name])

    def open(self, name):
        return io.BytesIO(self[name])

    def link(self, name):
        return f"https://duebell.test/files/{name}"

    def write(self, name, content):
        if "/" in name:
            raise ActionError("That is no name for a file.")
        self[name] = content.read()
        return self.size(name)


def mask(text, concealed):
    for form in [*spellings(SECRET), *concealed]:
        text = text.replace(form, "***")
    return text


class Step:
    """Calls actions as the engine does, with a context that a test can look into."""

    secret = SECRET

    def __init__(self):
        self.log, self.files, self.names, self.seconds = [], Files(), {}, 60
        concealed = []
        self.context = Context(
            key="0123456789abcdef" * 2,
            group="billing",
            run_id="billing~remind~1",
            role_arn=settings().job_role_arn,
            seconds_left=lambda: self.seconds,
            stop=Event(),
            log=self.log.append,
            files=self.files,
            child_runs=None,
            awaited_runs=None,
            approvals=None,
            mask=lambda text: mask(text, concealed),
            conceal=concealed.append,
        )

    def change(self, **changes):
        self.context = self.context._replace(**changes)

    def prepare(self, action, /, **arguments):
        assert catalog.find(action).check(arguments) == []
        scope = Scope(self.names, ZoneInfo("Europe/Madrid"), lambda _: self.secret)
        return catalog.find(action).prepare(arguments, scope)

    def __call__(self, action, /, **arguments):
        return catalog.find(action).call(self.prepare(action, **arguments), self.context)

    def items(self, action, /, **arguments):
        return catalog.find(action).items(self.prepare(action, **arguments), self.context)

    def failure(self, action, /, **arguments):
        with pytest.raises(ActionError) as failure:
            self(action, **arguments)
        return str(failure.value)


@pytest.fixture
def step(aws):
    return Step()


@pytest.fixture
def configure(step, monkeypatch):
    """Sets environment variables, such as those of the deployment's settings."""

    def change(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        settings.cache_clear()
        identity.reset()

    yield change
    monkeypatch.undo()


@pytest.fixture
def bucket(aws):
    s3 = aws.client("s3")
    s3.create_bucket(Bucket="docs")
    return s3


@pytest.fixture
def make_table(aws):
    def make(name, /, **key):
        return aws.resource("dynamodb").create_table(
            TableName=name,
            BillingMode="PAY_PER_REQUEST",
            KeySchema=[
                {"AttributeName": n, "KeyType": t} for n, t in zip(key, ("HASH", "RANGE"), strict=False)
            ],
            AttributeDefinitions=[{"AttributeName": n, "AttributeType": t} for n, t in key.items()],
        )

    return make
