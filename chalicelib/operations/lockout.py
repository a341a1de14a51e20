"""Whether an administrator could still sign in after a change."""

from chalicelib.model.documents import Issuer
from chalicelib.model.people import ADMIN
from chalicelib.storage.settings_store import USERS
from chalicelib.storage.sign_ins import ISSUERS
from chalicelib.storage.tokens import TOKENS

WARNING = (
    "No administrator will be able to sign in. To get a new token, you will have to invoke the stack's "
    "admin function in AWS, or restart the sandbox."
)


def is_last_user(name: str) -> bool:
    return _ways_in() == {("user", name)}


def is_last_issuer(name: str) -> bool:
    return _ways_in() == {("issuer", name)}


def admits_administrators(issuer: Issuer) -> bool:
    return issuer.client_id is not None and any(rule.role == ADMIN for rule in issuer.roles)


def _ways_in() -> set[tuple[str, str]]:
    administrators = {ADMIN} | {name for name, user in USERS.entries() if ADMIN in user.roles}
    users = {("user", token.user) for _, token in TOKENS.entries() if token.user in administrators}
    return users | {("issuer", name) for name, it in ISSUERS.entries() if admits_administrators(it)}
