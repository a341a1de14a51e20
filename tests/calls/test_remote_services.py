"""What is sent to each service that does remote work, and how its answers are judged."""

from unittest.mock import patch

import pytest

from chalicelib.actions import aws_shapes
from tests.calls.remote_scene import raising, step
from tests.standin.remote_work import REASON


@pytest.mark.parametrize(
    ("action", "operation", "key", "shape", "unsuccessful"),
    [
        ("batch.run", "DescribeJobs", "status", "JobStatus", "FAILED"),
        ("glue.run", "GetJobRun", "JobRunState", "JobRunState", "STOPPED FAILED TIMEOUT ERROR EXPIRED"),
        ("athena.query", "GetQueryExecution", "State", "QueryExecutionState", "FAILED CANCELLED"),
        ("stepfunctions.run", "DescribeExecution", "status", "ExecutionStatus", "FAILED TIMED_OUT ABORTED"),
    ],
)
def test_every_state_in_botocores_model_is_judged(scene, action, operation, key, shape, unsuccessful):
    judged = {}
    for state in (
        aws_shapes.operation(action.partition(".")[0], operation).service_model.shape_for(shape).enum
    ):
        scene.start(step(action), overlap="allow")
        judged[state] = scene.end("running", **{key: state}).status
    unfinished = {"SUBMITTED", "PENDING", "RUNNABLE", "STARTING", "RUNNING", "STOPPING", "WAITING", "QUEUED"}
    assert judged == {"SUCCEEDED": "successful"} | dict.fromkeys(
        unsuccessful.split(), "error"
    ) | dict.fromkeys(judged.keys() & {*unfinished, "PENDING_REDRIVE"}, "waiting")


@pytest.mark.parametrize(
    ("shown", "reason"),
    [
        ({"lastStatus": "DEPROVISIONING"}, None),
        (
            {"containers": [{"name": "app", "exitCode": 137, "reason": "OutOfMemory"}]},
            "app exited with 137 (OutOf",
        ),
        ({"containers": [{"name": "app"}], "stopCode": "TaskFailedToStart"}, "app has no exit code"),
        ({"containers": [], "stoppedReason": "CannotPullContainerError"}, "CannotPullContainerError"),
        ({"stopCode": "SpotInterruption", "stoppedReason": "Your Spot Task was interrupted."}, "Spot Task"),
    ],
)
def test_a_task_succeeds_only_by_its_essential_containers_own_exit(scene, shown, reason):
    scene.start(step("ecs.run"))
    run = scene.end("succeeded", **shown)
    assert reason in run.reason if reason else run.status == "waiting"


def test_what_is_sent_to_ecs(scene):
    params = {
        "networkConfiguration": {"awsvpcConfiguration": {"assignPublicIp": "ENABLED"}},
        "overrides": {
            "cpu": "512",
            "containerOverrides": [{"name": "app", "memory": 900}, {"name": "sidecar"}],
        },
    }
    command = ["load", "{{ params.file }}", 5]
    given = {
        "command": command,
        "env": {"N": 1},
        "subnets": "s-1",
        "security_groups": ["g-1"],
        "params": params,
    }
    scene.start(step("ecs.run", given), params={"file": "a b; rm -r {{ x }}"})
    [work] = scene.work
    network = {"assignPublicIp": "ENABLED", "subnets": ["s-1"], "securityGroups": ["g-1"]}
    app = {"command": ["load", "a b; rm -r {{ x }}", "5"], "environment": [{"name": "N", "value": "1"}]}
    assert work.request == {
        "cluster": "main",
        "taskDefinition": "load",
        "launchType": "FARGATE",
        "networkConfiguration": {"awsvpcConfiguration": network},
        "overrides": {
            "cpu": "512",
            "containerOverrides": [{"name": "app", "memory": 900, **app}, {"name": "sidecar"}],
        },
        "clientToken": work.token,
        "startedBy": work.token,
    }


def test_a_task_that_cannot_be_started_says_why(scene):
    with patch.object(
        scene.services, "_ecs_run_task", lambda _: {"failures": [{"reason": "RESOURCE:MEMORY"}]}
    ):
        assert scene.start(step("ecs.run")).reason == "ecs.run: ECS could not place the task: RESOURCE:MEMORY"
    scene.services.containers[1]["essential"] = True
    assert (
        "Say which container gets command and env: 'app' or 'sidecar'." in scene.start(step("ecs.run")).reason
    )


def test_a_log_is_masked_before_it_is_cut_and_one_that_is_denied_hides_no_reason(scene):
    secret = scene.account.others.parameters["/duebell/dev/default/key"] = "s" * 50 + "e" * 50
    scene.start(
        step("batch.run", {"env": {"KEY": "{{ secret('key') }}"}}, retry={"attempts": 2, "delay": "1s"})
    )
    with patch.object(
        scene.services, "_logs_get_log_events", lambda _: {"events": [{"message": secret + "x" * 1150}]}
    ):
        assert scene.end("failed").steps[0].error.message.endswith("Its log ends:\n***" + "x" * 1150)
    scene.inject("GetLogEvents", raising("AccessDeniedException"))
    assert scene.end("failed").reason.endswith(f"{REASON}\nIts log could not be read: AccessDeniedException.")


def test_athenas_parameters_are_literals_and_its_rows_have_types(scene):
    kinds = {"i": "bigint", "d": "decimal", "f": "double", "b": "boolean", "t": "varchar"}
    scene.services.columns = kinds
    scene.services.rows = [
        list(kinds),
        ["7", "1.50", "NaN", "true", "007"],
        [None, "0." + "3" * 30, "1.0E10", "false", ""],
    ]
    scene.start(
        step("athena.query", {"parameters": ["{{ params.who }}", "", "5", -5, True, None]}),
        params={"who": "x' OR '1'='1"},
    )
    assert scene.work[0].request["ExecutionParameters"] == [
        "'x'' OR ''1''=''1'",
        "''",
        "'5'",
        "-5",
        "true",
        "null",
    ]
    assert scene.end("succeeded").steps[0].output == [
        {"i": 7, "d": 1.5, "f": "NaN", "b": True, "t": "007"},
        {"i": None, "d": "0." + "3" * 30, "f": 1e10, "b": False, "t": ""},
    ]


def test_only_a_header_is_left_out_of_a_querys_rows_and_no_column_is(scene):
    scene.services.columns, scene.services.rows = {"name": "string"}, [["orders"], ["name"]]
    scene.start(step("athena.query"))
    assert scene.end("succeeded").steps[0].output == [{"name": "orders"}, {"name": "name"}]
    scene.services.columns = {"id": "string", "id ": "string"}
    scene.start(step("athena.query"))
    assert "Two columns are named 'id'" in scene.end("succeeded").reason


def test_an_express_execution_cannot_be_awaited(scene):
    reply = {"executionArn": "arn:aws:states:us-east-1:123456789012:express:load:name:id"}
    with patch.object(scene.services, "_stepfunctions_start_execution", lambda _: reply):
        assert "Express" in scene.start(step("stepfunctions.run")).reason
