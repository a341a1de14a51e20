"""CloudFormation as botocore's stub, since moto cannot apply SAM's transform."""

import json
from datetime import UTC, datetime

from botocore.stub import ANY, Stubber

from chalicelib.deploy import tags
from chalicelib.deploy.options import Options

NAME = "duebell-dev"
TIME = datetime(2027, 1, 4, tzinfo=UTC)
URL = "https://abc123.execute-api.us-east-1.amazonaws.com/api"
OUTPUTS = {"Url": URL, "Dashboard": "the-dashboard", "AlarmTopic": "the-topic"}
CHANGE_SET = {"ChangeSetName": "arn:change-set"}


class Script(Stubber):
    """What CloudFormation is expected to be asked, in order, and what it answers."""

    def __init__(self, client):
        super().__init__(client)
        self.history = [self.event(NAME, "REVIEW_IN_PROGRESS", 0)]

    @staticmethod
    def event(resource, status, number, reason=None):
        event = {"StackId": NAME, "StackName": NAME, "EventId": str(number), "Timestamp": TIME}
        event |= {"LogicalResourceId": resource, "ResourceStatus": status}
        return event | ({"ResourceStatusReason": reason} if reason else {})

    def stack_is(self, status, stack_tags=None):
        if status is None:
            return self.add_client_error("describe_stacks", "ValidationError", f"Stack {NAME} does not exist")
        outputs = [{"OutputKey": key, "OutputValue": value} for key, value in OUTPUTS.items()]
        stack = {"StackName": NAME, "CreationTime": TIME, "StackStatus": status, "Outputs": outputs}
        return self.add_response(
            "describe_stacks",
            {"Stacks": [stack | {"Tags": tags.as_list(stack_tags or {})}]},
            {"StackName": NAME},
        )

    def deployed_with(self, *, stack_tags=None, executor_role=None, **options):
        self.stack_is("UPDATE_COMPLETE", stack_tags)
        body = {
            "Metadata": {"Duebell": {"Options": Options(**options).model_dump()}},
            "Resources": {"ExecutorRole": {"Properties": executor_role or {}}},
        }
        self.add_response("get_template", {"TemplateBody": json.dumps(body)})

    def change_set(self, kind, *answers, **more):
        expected = dict.fromkeys(["ChangeSetName", "TemplateURL"], ANY) | {
            "StackName": NAME,
            "ChangeSetType": kind,
            "Capabilities": ["CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"],
            "Tags": [{"Key": "app", "Value": "duebell"}, {"Key": "stage", "Value": "dev"}],
        }
        self.add_response("create_change_set", {"Id": CHANGE_SET["ChangeSetName"]}, expected | more)
        for answer in ({"Status": "CREATE_IN_PROGRESS"}, *(answers or [{"Status": "CREATE_COMPLETE"}])):
            self.add_response("describe_change_set", answer)

    def executes(self, *polls):
        """Each poll is the stack's status and the events since the last one. They come two to a page."""
        self.add_response("describe_stack_events", {"StackEvents": self.history[::-1]})
        self.add_response("execute_change_set", {}, CHANGE_SET)
        for status, events in polls:
            self.stack_is(status)
            for resource, state, *reason in events:
                self.history.append(self.event(resource, state, len(self.history), *reason))
            for start in range(0, len(events) + 1, 2):
                page = {"StackEvents": self.history[::-1][start : start + 2], "NextToken": f"after-{start}"}
                self.add_response("describe_stack_events", page)

    def succeeds(self, verb, before):
        self.executes(
            (before, []),  # for a moment, the stack still shows how the last deploy ended
            (before, [(NAME, f"{verb}_IN_PROGRESS")]),
            (f"{verb}_IN_PROGRESS", [("Executor", f"{verb}_IN_PROGRESS"), ("Executor", f"{verb}_COMPLETE")]),
            (f"{verb}_COMPLETE", [(NAME, f"{verb}_COMPLETE")]),
        )
