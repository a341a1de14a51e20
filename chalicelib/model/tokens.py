"""API tokens and sessions."""

from dataclasses import dataclass

from chalicelib.model.fields import Instant, Record


@dataclass(frozen=True, kw_only=True)
class Token(Record):
    """Stored under the hash of its secret. A session is a token that only the pages accept."""

    id: str
    user: str
    created_at: Instant
    expires: Instant | None = None
    description: str = ""
    # For a session: the hash of the token that opened it. The session ends with that token.
    parent: str | None = None


@dataclass(frozen=True, kw_only=True)
class TokenKey(Record):
    """A request with this idempotency key has made that token."""

    token: str


@dataclass(frozen=True, kw_only=True)
class IssuerToken(Token):
    """What a sign-in, or `duebell login`, gives an issuer's user."""

    def stored_format(self) -> int:
        return 2
