"""The administrator's token at each start of the sandbox."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from chalicelib.model.fields import Record
from chalicelib.model.people import ADMIN
from chalicelib.operations.people import ensure_token, hash_token
from chalicelib.sandbox.state import DataFolder
from chalicelib.storage.settings_store import Repository
from chalicelib.storage.tokens import TOKENS


@dataclass(frozen=True, kw_only=True)
class _Installed(Record):
    """An earlier start stored this token. If it is gone, it has been revoked."""


_INSTALLED = Repository("sandbox_token", _Installed)


def choose(data: DataFolder, warn: Callable[[str], None]) -> str:
    """The one in the environment, else the one that is kept, else a new one: the first that is not revoked."""
    if given := os.environ.get("DUEBELL_TOKEN"):
        if _install(given):
            return given
        warn("The token in DUEBELL_TOKEN has been revoked. Use the one in the link below.")
    while not _install(token := data.token()):
        data.forget_token()
    return token


def _install(token: str) -> bool:
    """False if it has been revoked."""
    key = hash_token(token)
    if TOKENS.get(key) is None:
        if _INSTALLED.get(key) is not None:
            return False
        ensure_token(ADMIN, token)
    _INSTALLED.put(key, _Installed())
    return True
