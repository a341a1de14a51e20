"""What signing in through an issuer stores. Release 1.0 knows none of these kinds, and so never meets them."""

from dataclasses import dataclass

from chalicelib.model.fields import Instant, JsonObject, Record


class _NewRecord(Record):
    def stored_format(self) -> int:
        return 2


@dataclass(frozen=True, kw_only=True)
class Subject(_NewRecord):
    """Which user an issuer's subject is. It only points: the user's own record decides."""

    user: str


@dataclass(frozen=True, kw_only=True)
class Authorization(_NewRecord):
    """A browser has been sent to an issuer. Stored under the hash of its `state` and its cookie."""

    issuer: str
    nonce: str
    verifier: str
    next: str


@dataclass(frozen=True, kw_only=True)
class Login(_NewRecord):
    """A terminal waits for its user to confirm a code in the browser."""

    secret_hash: str
    expires: Instant
    # Once it is confirmed: the hash of the token that the browser was signed in with.
    confirmed_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class Provider(_NewRecord):
    """What an issuer publishes, as last read."""

    issuer: str
    endpoints: dict[str, str]
    scopes: list[str]
    auth_methods: list[str]
    keys: list[JsonObject]
    read_at: Instant
    # Set when it did not answer, or was asked for a key that we lacked.
    quiet_until: Instant | None = None
