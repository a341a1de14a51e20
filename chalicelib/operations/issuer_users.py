"""The users that issuers vouch for. Each is known by issuer and subject, never by a name or an address."""

from datetime import datetime

from chalicelib import host
from chalicelib.model.definitions import digest
from chalicelib.model.documents import Issuer
from chalicelib.model.issuers import Claims, names_for, verified_email
from chalicelib.model.people import IssuerUser
from chalicelib.model.rights import Principal
from chalicelib.model.sign_ins import Subject
from chalicelib.model.tokens import IssuerToken
from chalicelib.operations import audit, people
from chalicelib.scheduling import directory
from chalicelib.storage.settings_store import ISSUER_USERS
from chalicelib.storage.sign_ins import SUBJECTS
from chalicelib.storage.tokens import ISSUER_TOKENS


def find(issuer: Issuer, subject: str) -> tuple[str, IssuerUser] | None:
    known = SUBJECTS.get(_key(issuer, subject))
    user = directory.user_named(known.user) if known else None
    if known and isinstance(user, IssuerUser) and (user.url, user.subject) == (_url(issuer), subject):
        return known.user, user
    return None


def create(issuer: Issuer, claims: Claims, roles: list[str]) -> str:
    """Under the first name that nobody has, or has had."""
    subject = str(claims["sub"])
    user = IssuerUser(
        issuer=issuer.name, url=_url(issuer), subject=subject, email=verified_email(claims), roles=roles
    )
    names = names_for(issuer.name, claims)
    while True:
        name = next(names)
        if directory.user_named(name) or people.earlier_use(name):
            if found := find(issuer, subject):  # they have signed in twice at once
                return found[0]
            continue
        with audit.recording(_as(name), "created", "user", name, _detail(issuer.name, roles)) as entry:
            # The pointer first, so that a crash leaves no user whom nobody can be.
            SUBJECTS.put(_key(issuer, subject), Subject(user=name))
            if ISSUER_USERS.replace(name, None, user):
                return name
            entry.update(action=audit.UNCHANGED)


def update(name: str, old: IssuerUser, issuer: Issuer, claims: Claims, roles: list[str]) -> None:
    email = verified_email(claims) or old.email
    new = old.model_copy(update={"issuer": issuer.name, "email": email, "roles": roles})
    if new != old:
        with audit.recording(_as(name), "changed", "user", name, _detail(issuer.name, roles)):
            ISSUER_USERS.put(name, new)


def issue_token(token_id: str, name: str, expires: datetime, description: str) -> str:
    secret = people.new_secret()
    token = IssuerToken(
        id=token_id, user=name, created_at=host.now(), expires=expires, description=description
    )
    ISSUER_TOKENS.put(people.hash_token(secret), token, expires)
    return secret


def withdraw(issuer_name: str, issuer: Issuer | None) -> None:
    """Take away what an edited or deleted issuer no longer vouches for.

    The users stay, so that their jobs and runs are still theirs if it comes back.
    """
    users = {name: user for name, user in ISSUER_USERS.entries() if user.issuer == issuer_name}
    url = _url(issuer) if issuer and issuer.client_id else None
    given = {rule.role for rule in issuer.roles} if issuer else set()
    signed_out = {name for name, user in users.items() if user.url != url}
    for key in [key for key, token in ISSUER_TOKENS.entries() if token.user in signed_out]:
        ISSUER_TOKENS.delete(key)
    for name, user in users.items():
        roles = [] if name in signed_out else [role for role in user.roles if role in given]
        if roles != user.roles:
            ISSUER_USERS.put(name, user.model_copy(update={"roles": roles}))


def _url(issuer: Issuer) -> str:
    return issuer.url.rstrip("/")


def _key(issuer: Issuer, subject: str) -> str:
    return digest([_url(issuer), subject])


def _as(name: str) -> Principal:
    return Principal(name, None, ())


def _detail(issuer: str, roles: list[str]) -> str:
    return f"at a sign-in through {issuer}; roles: {', '.join(roles) or 'none'}"
