"""A deploy's own calls. STS, S3 and DynamoDB are moto's, and the admin function is the real one."""

import io
import json

import pytest
from botocore.awsrequest import AWSResponse

from chalicelib import host, project
from chalicelib.deploy import account, bundle, tags, template
from chalicelib.settings import settings
from chalicelib.testing import Timeline
from tests.deploy.cloudformation import CHANGE_SET, NAME, OUTPUTS, URL, Script

pytestmark = pytest.mark.xdist_group("bundle")

BUCKET = "duebell-123456789012-us-east-1-bundles"


class Lambda:
    def __init__(self, timeline):
        self.timeline, self.concurrency = timeline, 1000

    def invoke(self, FunctionName, Payload):  # noqa: N803
        assert settings().function("admin") == FunctionName
        return {"Payload": io.StringIO(json.dumps(self.timeline.admin(json.loads(Payload))))}

    def get_account_settings(self):
        return {"AccountLimit": {"UnreservedConcurrentExecutions": self.concurrency}}


@pytest.fixture
def timeline(aws):
    with Timeline(pools=["reports"]) as opened:
        yield opened


@pytest.fixture
def functions(timeline):
    return Lambda(timeline)


@pytest.fixture
def schemas(aws):
    """Moto has no schema registry. This one takes each name once, and keeps what it is sent in `made`."""
    client = aws.client("schemas")
    client.made = {}

    def create(params, model, **_):
        is_new = params["url_path"] not in client.made
        client.made[params["url_path"]] = params["body"]
        answer = {} if is_new else {"Error": {"Code": "ConflictException"}}
        return AWSResponse("", 201 if is_new else 409, {}, None), answer

    client.meta.events.register("before-call", create)
    return client


@pytest.fixture
def built(sam, monkeypatch):
    """The options of each build. The build itself is the shared one."""
    asked = []

    def build(work, *, options, **_):
        asked.append(options)
        (work / "deployment.zip").write_bytes(b"zip")
        return bundle.Bundle(work / "deployment.zip", "digest", sam)

    monkeypatch.setattr(bundle, "build", build)
    return asked


@pytest.fixture
def script(aws, functions, schemas, built, monkeypatch):
    stubbed = {"cloudformation": aws.client("cloudformation"), "lambda": functions, "schemas": schemas}
    init = account.Account.__init__

    def with_stubs(self, region):
        init(self, region)
        client = self.client
        self.client = lambda service: stubbed.get(service) or client(service)

    monkeypatch.setattr(account.Account, "__init__", with_stubs)
    monkeypatch.setattr(host, "sleep", lambda _: None)
    with Script(stubbed["cloudformation"]) as script:
        yield script
        script.assert_no_pending_responses()


@pytest.fixture
def empty_account(monkeypatch):
    """The tables that the admin function works on are there only once the stack is."""
    monkeypatch.setattr(account.Account, "has_table", lambda *_: False)


def uploaded(aws):
    s3 = aws.client("s3")
    keys = [each["Key"] for each in s3.list_objects_v2(Bucket=BUCKET)["Contents"]]
    assert "dev/digest.zip" in keys
    (key,) = set(keys) - {"dev/digest.zip"}
    return json.load(s3.get_object(Bucket=BUCKET, Key=key)["Body"])["Resources"]


def nothing_was_uploaded(aws):
    return BUCKET not in [bucket["Name"] for bucket in aws.client("s3").list_buckets()["Buckets"]]


@pytest.mark.usefixtures("empty_account")
def test_the_first_deploy_creates_the_stack_and_prints_a_token_that_works(
    deploy, script, aws, timeline, schemas
):
    (made_for_tests,) = timeline.request("GET", "/v1/users/admin/tokens").json["items"]
    timeline.admin({"method": "DELETE", "path": f"/v1/users/admin/tokens/{made_for_tests['id']}"})
    script.stack_is(None)
    script.change_set("CREATE")
    script.succeeds("CREATE", "REVIEW_IN_PROGRESS")

    result = deploy()

    assert (result.status, "Warning" in result.err) == (0, False), result.err
    assert f"Duebell is running at {URL}" in result.out
    assert "CREATE_COMPLETE      Executor" in result.err
    token = next(line.split()[1] for line in result.out.splitlines() if line.startswith("Token"))
    assert timeline.request("GET", "/v1/me", token=token).json["name"] == "admin"
    resources = uploaded(aws)
    for resource, _ in template.FUNCTIONS.values():
        assert resources[resource]["Properties"]["CodeUri"] == f"s3://{BUCKET}/dev/digest.zip"
    assert resources["Bucket"]["Properties"]["BucketName"] == settings().bucket
    assert "RoleName" in resources["ExecutorRole"]["Properties"]
    schema = json.loads(
        schemas.made["/v1/registries/name/lambda-testevent-schemas/schemas/name/_duebell-dev-admin-schema"]
    )
    assert json.loads(schema["Content"])["components"]["examples"]["health"]["value"]["path"] == "/v1/health"


def test_an_update_keeps_earlier_options_and_makes_no_new_token(deploy, script, built, functions):
    functions.concurrency = 10
    script.deployed_with(pool={"reports": 3}, mail_from="jobs@example.com")
    script.change_set("UPDATE")
    script.succeeds("UPDATE", "UPDATE_COMPLETE")

    result = deploy("--pool", "slow=2", "--json")

    assert json.loads(result.out) == {"changed": True, "url": URL, "token": None, "outputs": OUTPUTS}
    assert built[0].as_flags() == ["--pool reports=3", "--pool slow=2", "--mail-from jobs@example.com"]
    assert built[0].pools == {"default": 2, "reports": 3, "slow": 2}


@pytest.mark.parametrize(
    ("arguments", "size", "words"),
    [
        ([], 5, "The default pool gets 5 workers, since this account can run 10"),
        (["--pool", "default=200"], 200, "the pools may take 200 of the 10 functions"),
    ],
)
def test_the_default_pool_fits_a_new_accounts_quota(deploy, script, built, functions, arguments, size, words):
    functions.concurrency = 10
    script.deployed_with()
    script.change_set("UPDATE")
    script.succeeds("UPDATE", "UPDATE_COMPLETE")
    assert words in deploy(*arguments).err
    assert built[0].pools == {"default": size}


@pytest.mark.parametrize(("deployed", "is_named"), [({}, False), ({"RoleName": "fixed"}, True)])
def test_an_update_never_replaces_the_executors_role(deploy, script, aws, deployed, is_named):
    script.deployed_with(executor_role=deployed)
    script.change_set("UPDATE")
    script.succeeds("UPDATE", "UPDATE_COMPLETE")
    assert deploy().status == 0
    assert ("RoleName" in uploaded(aws)["ExecutorRole"]["Properties"]) == is_named


def test_tags_are_added_and_removed_and_those_of_others_stay(deploy, script, aws):
    script.deployed_with(
        tag={"team": "a", "old": "x"},
        stack_tags={"app": "duebell", "stage": "dev", "team": "a", "old": "x", "theirs": "y"},
    )
    expected = {"theirs": "y", "app": "duebell", "team": "a", "Stage": "Live"}
    script.change_set("UPDATE", Tags=tags.as_list(expected))
    script.succeeds("UPDATE", "UPDATE_COMPLETE")
    assert deploy("--tag", "Stage=Live", "--remove", "tag=old").status == 0
    on_bucket = aws.client("s3").get_bucket_tagging(Bucket=BUCKET)["TagSet"]
    assert on_bucket == tags.as_list({"team": "a", "Stage": "Live"})


def test_the_last_security_group_cannot_be_removed_alone(deploy, script, aws):
    script.deployed_with(subnet=["subnet-0123abcd"], security_group=["sg-0123abcd"])
    assert deploy("--remove", "security-group=sg-0123abcd").err == "--subnet needs a --security-group too.\n"
    assert nothing_was_uploaded(aws)


def test_no_change_is_no_failure(deploy, script):
    for _ in range(2):
        script.deployed_with()
        script.change_set("UPDATE", {"Status": "FAILED", "StatusReason": "No updates are to be performed."})
        script.add_response("delete_change_set", {}, CHANGE_SET)
        result = deploy()
        assert (result.status, "Warning" in result.err) == (0, False), result.err
        assert result.out.startswith("Nothing to change")


def test_a_rollback_shows_its_first_cause(deploy, script):
    script.deployed_with()
    script.change_set("UPDATE")
    failures = [
        (NAME, "UPDATE_IN_PROGRESS", "User Initiated"),
        ("Admin", "UPDATE_FAILED", "Resource update cancelled"),
        ("JobRole", "UPDATE_FAILED", "Policy arn:nothing does not exist."),
        ("Executor", "UPDATE_FAILED", "A consequence."),
        (NAME, "UPDATE_ROLLBACK_IN_PROGRESS", "The following resource(s) failed to update: [JobRole]."),
    ]
    done = [(NAME, "UPDATE_ROLLBACK_COMPLETE")]
    script.executes(("UPDATE_ROLLBACK_IN_PROGRESS", failures), ("UPDATE_ROLLBACK_COMPLETE", done))

    result = deploy()

    assert result.status == 1
    assert result.err.splitlines()[-2:] == [
        "The deploy failed, and the stack is now UPDATE_ROLLBACK_COMPLETE.",
        "The first cause, in JobRole: Policy arn:nothing does not exist.",
    ]


@pytest.mark.usefixtures("empty_account")
def test_what_a_failed_first_deploy_left_is_removed(deploy, script):
    script.stack_is("ROLLBACK_COMPLETE")
    script.add_response("delete_stack", {}, {"StackName": NAME})
    script.stack_is("DELETE_IN_PROGRESS")
    script.stack_is(None)
    script.change_set("CREATE")
    script.succeeds("CREATE", "REVIEW_IN_PROGRESS")
    assert deploy().status == 0


def test_the_data_of_a_removed_stack_is_taken_over_and_never_deleted(deploy, script, aws):
    script.stack_is(None)
    script.change_set("CREATE", ImportExistingResources=True)
    script.succeeds("CREATE", "REVIEW_IN_PROGRESS")
    assert deploy().status == 0
    table = uploaded(aws)["RunsTable"]
    assert (table["Properties"]["TableName"], table["DeletionPolicy"]) == ("duebell-dev-runs", "Retain")


def test_a_change_that_would_replace_a_table_is_refused(deploy, script):
    change = {"Action": "Modify", "Replacement": "True", "LogicalResourceId": "RunsTable"}
    script.deployed_with()
    script.change_set(
        "UPDATE",
        {"Status": "CREATE_COMPLETE", "Changes": [], "NextToken": "more"},
        {"Changes": [{"ResourceChange": change | {"ResourceType": "AWS::DynamoDB::Table"}}]},
    )
    script.add_response("delete_change_set", {}, CHANGE_SET)
    assert "This would abandon the data in RunsTable" in deploy().err


def test_a_refused_change_set_says_which_check_failed(deploy, script):
    reason = "The following hook(s)/validation failed: [AWS::EarlyValidation::ResourceExistenceCheck]."
    script.deployed_with()
    script.change_set("UPDATE", {"Status": "FAILED", "StatusReason": reason})
    failed = {"LogicalResourceId": "ApiLogs", "ValidationStatusReason": "It already exists."}
    script.add_response("describe_events", {"OperationEvents": [failed]})
    script.add_response("delete_change_set", {}, CHANGE_SET)
    assert deploy().err.endswith("ApiLogs: It already exists.\n")


def test_a_pool_that_jobs_use_cannot_be_removed(deploy, script, timeline, aws):
    steps = [{"action": "log", "with": {"message": "hello"}}]
    timeline.apply({"name": "other", "steps": steps}, {"name": "monthly", "pool": "reports", "steps": steps})
    script.deployed_with(pool={"reports": 3})
    result = deploy("--remove", "pool=reports")
    assert result.status == 1
    assert result.err.endswith("A pool cannot be removed while jobs use it: default/monthly (reports).\n")
    assert nothing_was_uploaded(aws)

    timeline.request("DELETE", "/v1/jobs/default/monthly")
    script.deployed_with(pool={"reports": 3})
    script.change_set("UPDATE")
    script.succeeds("UPDATE", "UPDATE_COMPLETE")
    assert deploy("--remove", "pool=reports").status == 0


@pytest.mark.parametrize(
    ("status", "words"), [("UPDATE_IN_PROGRESS", "is busy"), ("DELETE_FAILED", "is stuck")]
)
def test_a_stack_that_cannot_be_changed_now(deploy, script, aws, status, words):
    script.stack_is(status)
    assert words in deploy().err
    assert nothing_was_uploaded(aws)


def test_another_stack_of_the_same_name_is_left_alone(deploy, script):
    script.stack_is("CREATE_COMPLETE")
    script.add_response("get_template", {"TemplateBody": "Resources:\n  Queue: !Ref Theirs\n"})
    assert "duebell deploy did not make" in deploy().err


def test_a_missing_right_is_one_sentence(deploy, script):
    script.add_client_error("describe_stacks", "AccessDenied", "You may not DescribeStacks.")
    result = deploy()
    assert (result.status, len(result.err.splitlines())) == (1, 1)
    assert "You may not DescribeStacks." in result.err


@pytest.mark.parametrize(
    ("unset", "words"),
    [(["REGION", "DEFAULT_REGION"], "No region is set"), (["ACCESS_KEY_ID"], "There are no AWS credentials")],
)
def test_no_region_and_no_credentials(deploy, aws, monkeypatch, unset, words):
    for name in unset:
        monkeypatch.delenv(f"AWS_{name}")
    result = deploy()
    assert (result.status, len(result.err.splitlines())) == (1, 1)
    assert result.err.startswith(words)


def test_the_bucket_is_made_in_the_region(aws):
    account.Account("eu-west-1").create_bucket({})
    location = aws.client("s3").get_bucket_location(Bucket="duebell-123456789012-eu-west-1-bundles")
    assert location["LocationConstraint"] == "eu-west-1"


def test_the_sample_events_work_in_their_order(timeline):
    timeline.tick()
    events = json.loads((project.ROOT / "infra" / "admin-events.json").read_bytes())
    answers = {name: timeline.admin(event) for name, event in events.items()}
    assert {name: answer for name, answer in answers.items() if answer["status"] >= 300} == {}
