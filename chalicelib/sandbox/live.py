"""The sandbox on the real clock: what EventBridge, Lambda's pollers and DynamoDB's TTL do on AWS."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, timedelta
from email.message import EmailMessage
from functools import partial
from pathlib import Path
from typing import Any, Protocol
from unittest.mock import patch

from chalicelib import host
from chalicelib.model.runs import Run
from chalicelib.sandbox import admin_token, discovery, functions, gateway, resources
from chalicelib.sandbox.moto_adapter import executions, mailbox, queues, server
from chalicelib.sandbox.moto_adapter.resources import delete_expired
from chalicelib.sandbox.serving import Server
from chalicelib.sandbox.state import DataFolder
from chalicelib.settings import DEFAULT_POOL
from chalicelib.storage import runs

DEFAULT_CONCURRENCY = 50
_POLL_SECONDS = 0.02
_LEFT_TO_RUNS_SECONDS = 0.25
_SAVE_SECONDS = 2
_SHUTDOWN_SECONDS = 3
_RUNS_REMEMBERED = 10_000

# Never closed: a worker that outlives the sandbox must not find the user's own credentials restored.
_until_exit = ExitStack()

_thread = threading.local()
_each_on_threads = host.each


def _each(work: Callable[[Any], Any], items: Iterable[Any], *more: Any, **options: Any) -> list[Any]:
    """Moto serves one call at a time, so the dispatcher's threads would only make runs queue behind them."""
    if not getattr(_thread, "is_dispatcher", False):
        return _each_on_threads(work, items, *more, **options)
    results = []
    for item in items:
        _give_way()
        results.append(work(item))
    return results


def _give_way() -> None:
    """Runs start on the second. On AWS each has a processor of its own; here, other work waits for them."""
    into_second = host.now().microsecond / 1e6
    if into_second < _LEFT_TO_RUNS_SECONDS:
        host.sleep(_LEFT_TO_RUNS_SECONDS - into_second)


class Observer(Protocol):
    def run_changed(self, run: Run) -> None:
        """A run has ended, or has begun to wait."""

    def mail_sent(self, mail: EmailMessage, file: Path) -> None: ...

    def error(self, message: str) -> None: ...


class Sandbox:
    """Takes over the process that it runs in, which afterwards can reach no AWS but moto."""

    def __init__(self, data: DataFolder, pools: Mapping[str, int], observer: Observer) -> None:
        self._data, self._observer = data, observer
        self._limits = {queues.EVENTS: 1, DEFAULT_POOL: DEFAULT_CONCURRENCY, **pools}
        self._pools = list(pools)
        self._workers: dict[str, list[Future[None]]] = {pool: [] for pool in self._limits}
        self._shown: OrderedDict[str, str] = OrderedDict()
        self._showing = threading.Lock()
        self._unstorable: set[str] = set()
        self._saving = threading.Lock()
        self._stopping = threading.Event()
        self._loops: list[Future[None]] = []
        self.token = self.url = self.aws_url = ""

    @contextmanager
    def running(self, port: int, aws_port: int, code: Path | None) -> Iterator[None]:
        with (
            closing(Server(gateway.application, port)) as api,
            closing(Server(server.application, aws_port, "--aws-port")) as aws,
        ):
            self.url, self.aws_url = api.url, aws.url
            _until_exit.enter_context(server.only_moto(aws.url))
            _until_exit.enter_context(patch.object(host, "each", _each))
            for service in self._data.restore():
                self._observer.error(
                    f"This moto cannot read what another saved for {service}, so it starts empty."
                )
            _until_exit.enter_context(resources.deployed(url=api.url, pools=self._pools, code=code))
            _until_exit.enter_context(self._data.keeping_own_data())
            self.token = admin_token.choose(self._data, self._observer.error)
            functions.handlers()
            api.start()
            aws.start()
            self._loops = [
                host.start(self._tick_each_minute),
                host.start(self._poll),
                host.start(self._save_periodically),
            ]
            try:
                with discovery.announced(self.url, self.token):
                    yield
            finally:
                self._stop()

    def wait(self) -> None:
        """Until the process is interrupted. It also ends, with the cause, if the state cannot be saved."""
        while True:
            host.sleep(1)  # an interrupt here, unlike in a wait, cannot leave a lock held
            for loop in self._loops:
                if loop.done():
                    loop.result()

    def _stop(self) -> None:
        self._stopping.set()
        wait([worker for workers in self._workers.values() for worker in workers], _SHUTDOWN_SECONDS)
        self._save()

    def _save_periodically(self) -> None:
        while not self._stopping.wait(_SAVE_SECONDS):
            self._save()

    def _tick_each_minute(self) -> None:
        _thread.is_dispatcher = True
        while True:
            due = _half_past(host.now())
            self._reporting_errors("dispatcher", functions.tick)
            delete_expired(host.now())
            executions.finish_running(host.now())
            # By the wall clock, which goes on while a laptop sleeps.
            while timedelta() < due - host.now() <= timedelta(minutes=1):
                if self._stopping.wait(0.5):
                    return

    def _poll(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            for pool, limit in self._limits.items():
                workers = self._workers[pool]
                workers[:] = [worker for worker in workers if not worker.done()]
                for message in queues.receive(pool, limit - len(workers)):
                    workers.append(
                        host.start(partial(self._reporting_errors, "executor", partial(self._work, message)))
                    )

    def _work(self, message: queues.Message) -> None:
        functions.deliver([message])
        _give_way()
        run = runs.get(message.run, whole=False) if message.run else None
        is_news = run and not run.is_review and (run.finished_at or run.status == "waiting")
        if run and is_news and self._status_changed(run):
            self._observer.run_changed(run)
        self._show_mail()

    def _status_changed(self, run: Run) -> bool:
        with self._showing:
            before, self._shown[run.id] = self._shown.get(run.id), run.status
            if len(self._shown) > _RUNS_REMEMBERED:
                self._shown.popitem(last=False)
            return before != run.status

    def _reporting_errors(self, function: str, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._observer.error(f"The {function} failed: {error!r}")

    def _show_mail(self) -> None:
        for mail in mailbox.sent(clear=True):
            self._observer.mail_sent(mail, self._data.save_mail(mail))

    def _save(self) -> None:
        self._show_mail()
        with self._saving:
            unstorable = set(self._data.save())
        for service in unstorable - self._unstorable:
            self._unstorable.add(service)
            self._observer.error(f"What moto holds for {service} cannot be saved, so a restart will lose it.")


def _half_past(now: datetime) -> datetime:
    """The middle of a minute, when the fewest jobs are due."""
    return (now + timedelta(seconds=30)).replace(second=30, microsecond=0)
