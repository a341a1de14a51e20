import re
import subprocess
import sys

import pytest


def test_the_command_starts_without_the_slow_libraries():
    script = "import sys, chalicelib.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    slow = {"boto3", "botocore", "moto", "chalice", "pynamodb", "pydantic", "jinja2", "holidays", "urllib3"}
    assert slow & set(loaded.split()) == set()


def test_version(duebell):
    assert re.fullmatch(r"duebell \d+\.\d+\.\d+\n", duebell("--version").out)


@pytest.mark.parametrize(
    "command",
    [
        "launch",
        "run",
        "run a/b --process p",
        "run a/b --role clerks",
        "run a/b --param novalue",
        "run a/b --param k=1 --param k=2",
        "run a --group g",
        "pause",
        "resume a/b --group a",
        "cancel a/b",
        "runs --limit 0",
        "delete x --kind task",
        "backfill a/b --from 2027-01-01",
    ],
)
def test_wrong_usage_exits_2_before_any_server_is_looked_for(duebell, command):
    assert "Usage:" in duebell(command, status=2).err
