from unittest.mock import patch

import pytest
import time_machine

from chalicelib.actions import identity
from chalicelib.testing import START
from tests.calls.remote_scene import Scene, new_client


@pytest.fixture
def scene():
    with time_machine.travel(START, tick=False) as clock:
        made = Scene(clock)
        with made.account.installed(made.serve), patch.object(identity, "_new_client", new_client):
            yield made
