"""The settings table's kinds for issuers, and for sign-ins that are under way."""

from chalicelib.model.documents import Issuer
from chalicelib.model.sign_ins import Authorization, Login, Provider, Subject
from chalicelib.settings import settings
from chalicelib.storage.items import SETTINGS, SettingItem
from chalicelib.storage.settings_store import M, Repository

ISSUERS = Repository("issuer", Issuer)
PROVIDERS = Repository("provider", Provider)
SUBJECTS = Repository("subject", Subject)
AUTHORIZATIONS = Repository("authorization", Authorization)
LOGINS = Repository("login", Login)


def secret_path(issuer: str) -> str:
    """The SSM parameter of a client's secret. No stage is named `_issuers`, so no executor may read it."""
    return f"/duebell/_issuers/{settings().stage}/{issuer}"


def take(repository: Repository[M], name: str) -> M | None:
    """Read and delete. At most one caller gets the record."""
    record = repository.get(name)
    return record if record and SETTINGS.delete((repository.kind, name), SettingItem.body.exists()) else None
