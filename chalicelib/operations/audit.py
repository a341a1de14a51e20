"""The audit trail: who changed what, and when. An entry is written ahead of its change, so no crash loses it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from pydantic import Field

from chalicelib import host
from chalicelib.errors import RequestError
from chalicelib.model.audit import AuditEntry
from chalicelib.model.fields import instant_text
from chalicelib.model.rights import Principal
from chalicelib.operations.paging import Listing, Paging
from chalicelib.storage.audit_trail import AUDIT
from chalicelib.telemetry import log

RETENTION = timedelta(days=400)
UNCHANGED = "unchanged"  # an entry with this action is not kept
# These name the request itself, which is a fact whatever comes of it. That saves each requested run a write.
_SELF_EVIDENT = ("requested",)
_MAX_DETAIL = 1000
_MAX_SEARCHED = 2000


class AuditQuery(Paging):
    search: str = Field(
        "", max_length=200, description="Words that an entry shows, in any order and letter case."
    )


class Recording:
    """The entry of a change that is under way."""

    def __init__(self, entry: AuditEntry) -> None:
        self._key = f"{instant_text(entry.time)} {host.new_id()}"
        self._entry = entry
        self._stored: AuditEntry | None = None

    def update(self, **fields: str) -> None:
        """Store what has become known: the `action`, `name`, `detail` or `text`."""
        self._entry = AuditEntry.from_stored(self._entry.as_stored() | fields)
        self._store(confirmed=self._entry.action in _SELF_EVIDENT)

    def finish(self, *, happened: bool) -> None:
        if not happened:
            self._entry = replace(self._entry, action=UNCHANGED)
        try:
            self._store(confirmed=True)
        except Exception:
            # An error now would hide from the caller how the change went.
            log().exception("An entry of the audit trail stays unconfirmed.", entry=self._entry.as_stored())

    def _store(self, *, confirmed: bool) -> None:
        entry = replace(self._entry, detail=self._entry.detail[:_MAX_DETAIL], confirmed=confirmed)
        wanted = None if entry.action == UNCHANGED else entry
        if wanted is None and self._stored:
            AUDIT.delete(self._key)
        elif wanted and wanted != self._stored:
            AUDIT.put(self._key, wanted, expires=wanted.time + RETENTION)
        self._stored = wanted


@contextmanager
def recording(
    who: Principal, action: str, kind: str, name: str, detail: str = "", *, text: str = ""
) -> Iterator[Recording]:
    """Put this around a change. It reads "Action the kind name" unless `text` is given. It must hold no value.

    A `RequestError` takes the entry back. Any other failure leaves it unconfirmed.
    """
    entry = Recording(
        AuditEntry(
            time=host.now(), user=who.name, action=action, kind=kind, name=name, detail=detail, text=text
        )
    )
    entry.update()
    try:
        yield entry
    except RequestError:
        entry.finish(happened=False)
        raise
    entry.finish(happened=True)


def list_entries(who: Principal, query: AuditQuery) -> Listing[AuditEntry]:
    who.require_admin()

    def matching(after: str | None) -> Iterator[tuple[str, AuditEntry | None]]:
        entries = AUDIT.entries(after, backwards=True, page_size=500 if query.search else query.limit + 1)
        for count, (position, entry) in enumerate(entries, 1):
            if entry.matches(query.search):
                yield position, replace(entry, text=entry.sentence)
            if count == _MAX_SEARCHED:
                yield position, None

    return query.page("audit", matching)
