"""The simulated API. Each request is an invocation of its function, and is recorded with its outcome."""

from chalicelib.errors import RequestError
from chalicelib.operations.signing_in import CONSOLE
from tests.simulation.evidence import Request
from tests.simulation.job_generator import GROUP
from tests.simulation.machine import SECOND

API_TIMEOUT = 29 * SECOND


class Api:
    def __init__(self, world):
        self._world, self._machine, self._evidence = world, world.machine, world.evidence

    def ask(self, verb, subject, operation, then=None, **details):
        request = Request(verb, subject, details, self._machine.time)
        self._evidence.requests.append(request)

        def serve():
            try:
                return "acknowledged", operation()
            except RequestError as error_code:
                return "refused", error_code

        def answered(result):
            request.outcome, request.answer = result or ("unknown", None)
            request.ended, request.order = self._machine.time, next(self._evidence.order)
            why = request.answer if request.outcome == "refused" else ""
            self._evidence.note(request.ended, invocation.name, f"<- {verb}: {request.outcome} {why}")
            if then:
                then(request)

        invocation = self._world.invoke("user", API_TIMEOUT, serve, answered, request)
        self._evidence.note(request.began, invocation.name, f"-> {verb} {subject} {details or ''}")

    def on_job(self, verb, name, operation, *arguments, then=None, **details):
        self.ask(
            verb, f"{GROUP}/{name}", lambda: operation(CONSOLE, GROUP, name, *arguments), then, **details
        )
