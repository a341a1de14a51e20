"""Authentication: by a token for the API, by a session for the pages, by IAM for the console."""

import secrets
from datetime import timedelta

from chalicelib import host
from chalicelib.errors import Unauthenticated
from chalicelib.model.people import ADMIN, IssuerUser
from chalicelib.model.rights import ADMIN_ROLE, Principal
from chalicelib.model.tokens import IssuerToken, Token
from chalicelib.operations.people import hash_token
from chalicelib.scheduling import directory
from chalicelib.storage.tokens import ISSUER_TOKENS, SESSIONS, TOKENS

SESSION_LASTS = timedelta(hours=12)
CONSOLE = Principal(ADMIN, None, (ADMIN_ROLE,))


def by_token(secret: str) -> Principal:
    return _principal(hash_token(secret), "The token is not known, has expired or has been revoked.")


def open_session(token_secret: str) -> str:
    """Return the session's secret, which the API does not accept."""
    who, now, secret = by_token(token_secret), host.now(), secrets.token_urlsafe(32)
    session = Token(id=host.new_id(), user=who.name, created_at=now, parent=hash_token(token_secret))
    SESSIONS.put(hash_token(secret), session, now + SESSION_LASTS)
    return secret


def by_session(secret: str) -> Principal:
    session = SESSIONS.get(hash_token(secret))
    return _principal(session.parent if session else None, "The session has ended.")


def close_session(secret: str) -> None:
    SESSIONS.delete(hash_token(secret))


def holder_of(token: Token) -> Principal | None:
    # During a rollback, 1.0 may have given the name of an issuer's user to someone else.
    if isinstance(token, IssuerToken) and not isinstance(directory.user_named(token.user), IssuerUser):
        return None
    return directory.principal_named(token.user)


def _principal(token_hash: str | None, message: str) -> Principal:
    token = (TOKENS.get(token_hash) or ISSUER_TOKENS.get(token_hash)) if token_hash else None
    if (who := holder_of(token) if token else None) is None:
        raise Unauthenticated(message)
    return who
