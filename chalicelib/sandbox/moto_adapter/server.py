"""Moto as the only AWS that this process and its children can reach.

Other processes reach it through a server on loopback. This process's own calls go to the same WSGI
application without a socket, which is several times faster.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from moto.core.base_backend import BackendDict
from moto.core.botocore_stubber import MockRawResponse
from moto.core.config import default_user_config
from moto.core.model_instances import reset_model_data
from moto.core.request import Request, normalize_request
from moto.dynamodb.responses import DynamoHandler
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, MotoRequestHandler, create_backend_app
from moto.sqs.models import Queue
from werkzeug import Response
from werkzeug.exceptions import Forbidden
from werkzeug.test import run_wsgi_app

from chalicelib import botocore_adapter, host
from chalicelib.sandbox.cloud import without_account
from chalicelib.sandbox.moto_adapter import bus, speedups

# Moto is not thread-safe: two conditional writes can both win, and deleting a message can lose one that
# is being sent. So it serves one call at a time, and code that reads its state holds this lock too.
lock = threading.RLock()

# Set by every call, and cleared by a snapshot.
dirty = threading.Event()


class QuietRequestHandler(MotoRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        pass


def _service(name: Any) -> Any:
    if name is None:
        raise NotImplementedError
    return create_backend_app(name)


_moto = DomainDispatcherApplication(_service)


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    if "HTTP_ORIGIN" in environ:
        # Moto has no authentication, so any page in the developer's browser could write to the tables.
        return Forbidden("Web pages may not call the sandbox's AWS.")(environ, start_response)
    with lock:
        dirty.set()
        try:
            response: Iterable[bytes] = _moto(environ, start_response)
        except NotImplementedError:
            response = Response(status=501)(environ, start_response)
        return response


def reset() -> None:
    """Delete every resource of every service."""
    with lock:
        BackendDict.reset()
        reset_model_data()


@contextmanager
def only_moto(endpoint: str) -> Iterator[None]:
    """Send every AWS call to moto, which `application` serves at this loopback endpoint."""
    environment = without_account(os.environ) | {"AWS_ENDPOINT_URL": endpoint}
    with (
        patch.dict(os.environ, environment, clear=True),
        patch.dict(default_user_config, {"lambda": {"use_docker": False}, "batch": {"use_docker": False}}),
        patch.object(Queue, "wait_for_messages", _wait_unlocked),
        botocore_adapter.requests_intercepted(partial(_serve_in_process, endpoint)),
        speedups.applied(),
        bus.forwarding(),
    ):
        yield


def _serve_in_process(endpoint: str, request: Any) -> tuple[int, dict[str, str], Any] | None:
    url, own = urlsplit(request.url), urlsplit(endpoint)
    if url.hostname == own.hostname and url.port != own.port:
        return None  # another server on loopback
    request = normalize_request(request)
    if request.headers.get("X-Amz-Target", "").startswith("DynamoDB_"):
        return _serve_dynamodb(request)
    body, status, headers = run_wsgi_app(application, request.environ, buffered=True)
    return int(status[:3]), dict(headers), MockRawResponse(b"".join(body))


def _serve_dynamodb(request: Request) -> tuple[int, dict[str, str], Any]:
    """Most calls are these, and they need no routing."""
    with lock:
        dirty.set()
        try:
            status, headers, body = DynamoHandler.dispatch(request, request.raw_url, request.headers)
        except NotImplementedError:
            status, headers, body = 501, {}, ""
    return status, headers, MockRawResponse(body)


def _wait_unlocked(queue: Queue, timeout: int) -> None:
    """A long poll must not hold the lock while it waits."""
    lock.release()
    try:
        host.sleep(0.1)
    finally:
        lock.acquire()
