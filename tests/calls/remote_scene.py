"""A run of an action that starts work on AWS, against scripted services and botocore's models of them."""

import re
from datetime import timedelta
from functools import cache

import pytest
from botocore.exceptions import ReadTimeoutError
from botocore.validate import validate_parameters

from chalicelib import host, project
from chalicelib.actions import aws_shapes, identity
from chalicelib.deadlines import Deadline
from chalicelib.executor import handler
from chalicelib.operations import history, running, saving
from chalicelib.operations.signing_in import CONSOLE
from chalicelib.storage import runs
from tests.shorthand import Crash, job
from tests.standin import Account, AwsError
from tests.standin.remote_work import SERVICES, RemoteServices

WITH = {
    "ecs.run": {"cluster": "main", "task_definition": "load", "env": {"AT": "{{ now }}"}},
    "batch.run": {"queue": "main", "definition": "load", "env": {"AT": "{{ now }}"}},
    "glue.run": {"job": "load", "arguments": {"--at": "{{ now }}"}},
    "athena.query": {"sql": "SELECT n FROM t WHERE at < ?", "parameters": ["{{ now }}"]},
    "stepfunctions.run": {"state_machine": "load:live", "input": {"at": "{{ now }}"}},
}
STARTS = "RunTask|SubmitJob|StartJobRun|StartQueryExecution|StartExecution"
POLLS = "DescribeTasks|DescribeJobs|GetJobRun|GetQueryExecution|DescribeExecution"
STOPS = "StopTask|TerminateJob|BatchStopJobRun|StopQueryExecution|StopExecution"
MANUAL = (project.ROOT / "docs" / "remote-work.md").read_text()

new_client = cache(identity._new_client)  # they are slow to make
each_action = pytest.mark.parametrize("action", WITH)


def step(action, arguments=None, **keys):
    return {"action": action, "with": WITH[action] | (arguments or {}), **keys}


def conforms(value, shape):
    """What botocore leaves for AWS to check: the names of members, and enums and greatest lengths."""
    if shape.type_name == "structure":
        return all(key in shape.members and conforms(it, shape.members[key]) for key, it in value.items())
    if shape.type_name == "list":
        return all(conforms(it, shape.member) for it in value)
    if shape.type_name == "string":
        return value in (shape.enum or [value]) and len(value) <= shape.metadata.get("max", len(value))
    return True


class Scene:
    """One run at a time, on the stand-in, with a worker whenever the run is due."""

    def __init__(self, clock):
        self.clock, self.account, self.services = clock, Account(), RemoteServices()
        self.work, self.calls, self.faults = self.services.work, [], []

    def serve(self, exchange, send):
        service, operation, request = exchange.service, exchange.operation, exchange.request
        if service not in SERVICES:
            return send()
        model = aws_shapes.operation(service, operation)
        validate_parameters(request, model.input_shape)
        assert conforms(request, model.input_shape)
        assert f"`{service.replace('stepfunctions', 'states')}:{operation}`" in MANUAL
        self.calls.append(operation)
        fault = next((it for it in self.faults if re.fullmatch(it[0], operation)), None)
        if fault:
            self.faults.remove(fault)
        if fault and not fault[2]:
            fault[1]()
        reply = self.services.call(service, operation, request)
        assert conforms(reply, model.output_shape)
        return fault[1]() if fault and fault[2] else reply

    def inject(self, operations, fault, *, after=False, times=1):
        self.faults += [(operations, fault, after)] * times

    def start(self, *steps, **keys):
        saving.save_job(CONSOLE, "default", "a", job(*steps, **keys))
        self.id = running.run_job(CONSOLE, "default", "a", running.RunRequest())[0].id
        return self.run_for(0)

    def run_for(self, seconds):
        end = host.now() + timedelta(seconds=seconds)
        while not (run := runs.get(self.id)).status.is_final:
            if (due := max(run.due_at, run.lease_until or run.due_at, host.now())) > end:
                break
            self.clock.move_to(due.timestamp() + 0.0000005)
            try:
                handler.serve(self.id, Deadline(880))
            except Crash:
                continue
        self.clock.move_to(end.timestamp() + 0.0000005)
        return history.get_run(CONSOLE, self.id)

    def end(self, phase, **shown):
        self.work[-1].phase, self.work[-1].shown = phase, shown
        return self.run_for(2)

    def cancel(self, seconds=0, **options):
        running.cancel_run(CONSOLE, self.id, **options)
        return self.run_for(seconds)

    @property
    def phases(self):
        return [it.phase for it in self.work]

    @property
    def log(self):
        return runs.get(self.id).progress.log.tail


def raising(code, status=400):
    def fault():
        raise AwsError(code, "No", status)

    return fault


def no_reply():
    raise ReadTimeoutError(endpoint_url="aws")
