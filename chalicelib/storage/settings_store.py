"""The settings table: small records, with a repository for each kind, sorted by name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from chalicelib import host
from chalicelib.model.documents import Calendar, Identity, Process, Role
from chalicelib.model.fields import InputModel, Instant, Json, JsonObject, Record, instant_text, json_text
from chalicelib.model.people import Alert, IssuerUser, UsedName, User
from chalicelib.storage.items import SETTINGS, SettingItem
from chalicelib.storage.tables import is_still

M = TypeVar("M", bound=Record | InputModel)


class Repository(Generic[M]):
    def __init__(self, kind: str, model: type[M]) -> None:
        self.kind, self.model = kind, model

    def get(self, name: str) -> M | None:
        return self._read(SETTINGS.get((self.kind, name)))

    def get_many(self, names: Iterable[str]) -> dict[str, M]:
        items = SETTINGS.get_many((self.kind, name) for name in names)
        return {item.name: record for item in items if (record := self._read(item))}

    def entries(
        self, after: str | None = None, *, backwards: bool = False, page_size: int = 200
    ) -> Iterator[tuple[str, M]]:
        rest = None if after is None else SettingItem.name < after if backwards else SettingItem.name > after
        items = SETTINGS.query(self.kind, rest, scan_index_forward=not backwards, page_size=page_size)
        return ((item.name, record) for item in items if (record := self._read(item)))

    def put(self, name: str, record: M, expires: datetime | None = None) -> None:
        SETTINGS.put((self.kind, name), _values(record, expires))

    def replace(self, name: str, old: M | None, record: M, expires: datetime | None = None) -> bool:
        """Compare and swap: put the record only if the stored one is still `old`."""
        condition = is_still(SettingItem.body, old and _text(old)) | (SettingItem.body == _text(record))
        return SETTINGS.put((self.kind, name), _values(record, expires), condition)

    def delete(self, name: str, only: M | None = None) -> None:
        condition = SettingItem.body == _text(only) if only else None
        SETTINGS.delete((self.kind, name), condition)

    def move(self, name: str, to: "Repository[M]") -> None:
        """With its expiry. A crash may leave it in both."""
        if item := SETTINGS.get((self.kind, name)):
            SETTINGS.put(
                (to.kind, name), {"format": item.format, "body": item.body, "expires_at": item.expires_at}
            )
            self.delete(name)

    def _read(self, item: SettingItem | None) -> M | None:
        # TTL deletes days late.
        if item is None or (item.expires_at and item.expires_at <= host.now().timestamp()):
            return None
        return item.parse(self.model, item.body)


def _values(record: Record | InputModel, expires: datetime | None) -> JsonObject:
    expires_at = int(expires.timestamp()) if expires else None
    return {"format": record.stored_format(), "body": _text(record), "expires_at": expires_at}


def _text(record: Record | InputModel) -> str:
    return json_text(record.as_stored() if isinstance(record, Record) else record.as_written())


@dataclass(frozen=True, kw_only=True)
class Variable(Record):
    value: Json


@dataclass(frozen=True, kw_only=True)
class Link(Record):
    """A job has used the resource at some time. Whether it still does is for its definition to say."""

    saved_at: Instant


@dataclass(frozen=True, kw_only=True)
class Escalation(Record):
    """A job's role was lately alerted that this event did not reach a destination."""

    event: str


PROCESSES = Repository("process", Process)
CALENDARS = Repository("calendar", Calendar)
ROLES = Repository("role", Role)
IDENTITIES = Repository("identity", Identity)
USERS = Repository("user", User)
# Apart from other users: one item that 1.0 cannot read would fail its whole list of them.
ISSUER_USERS = Repository("issuer_user", IssuerUser)
USED_NAMES = Repository("used_name", UsedName)
ESCALATIONS = Repository("escalation", Escalation)


def variables(group: str) -> Repository[Variable]:
    return Repository(f"variable#{group}", Variable)


def unread_alerts(user_id: str) -> Repository[Alert]:
    return Repository(f"alert#{user_id}", Alert)


def put_alert(user_id: str, alert: Alert, expires: datetime) -> None:
    unread_alerts(user_id).put(f"{instant_text(alert.time)} {alert.id}", alert, expires)


def read_alerts(user_id: str) -> Repository[Alert]:
    """Kept apart, so that counting the unread ones on each page reads only those."""
    return Repository(f"read_alert#{user_id}", Alert)


def links(kind: str, name: str) -> Repository[Link]:
    """By the addresses of the jobs."""
    return Repository(f"used#{kind}#{name}", Link)
