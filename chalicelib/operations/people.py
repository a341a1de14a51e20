"""Users and their tokens."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from hashlib import sha256
from typing import Any

from pydantic import Field

from chalicelib import host
from chalicelib.errors import Conflict, FieldError, Invalid, NotFound
from chalicelib.model.edits import describe_edit
from chalicelib.model.fields import UTC_ZONE, InputModel
from chalicelib.model.people import ADMIN, IssuerUser, UsedName, User
from chalicelib.model.rights import Principal
from chalicelib.model.summaries import ResponseModel, Second
from chalicelib.model.tokens import Token, TokenKey
from chalicelib.operations import audit, lockout
from chalicelib.operations.inputs import is_user_name, time_or_delay
from chalicelib.operations.paging import Listing, Paging, in_order
from chalicelib.operations.references import unknown
from chalicelib.scheduling import directory
from chalicelib.storage import run_search
from chalicelib.storage.settings_store import (
    ISSUER_USERS,
    ROLES,
    USED_NAMES,
    USERS,
    Repository,
    unread_alerts,
)
from chalicelib.storage.tokens import ISSUER_TOKENS, TOKEN_KEYS, TOKENS
from chalicelib.timing import utc_text

_KEY_KEPT = timedelta(days=30)


class UserRequest(User):
    name: str | None = Field(None, description="If given, the route's.")


class UserAnswer(ResponseModel):
    name: str
    email: str | None
    roles: list[str]
    issuer: str | None = Field(
        None, description="The one that they sign in through, which gives their roles."
    )


class UserDetails(UserAnswer):
    last_administrator: bool = Field(description="Their tokens are the only way in for an administrator.")


class TokenRequest(InputModel):
    expires: str | None = Field(
        None, description="A time or a duration. Left out, it lasts until it is revoked."
    )
    description: str = Field("", max_length=200)


class TokenAnswer(ResponseModel):
    id: str
    created_at: Second
    expires: Second | None
    description: str


class NewToken(TokenAnswer):
    token: str = Field(description="Shown this once: only its hash is stored.")


def hash_token(secret: str) -> str:
    """Tokens are long and random, so the hash needs no salt."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def new_secret() -> str:
    return f"duebell_{secrets.token_hex(24)}"


def me(who: Principal) -> UserAnswer:
    roles, issuer = [role.name for role in who.roles], _issuer_of(directory.user_named(who.name))
    return UserAnswer(name=who.name, email=who.email, roles=roles, issuer=issuer)


def get_user(who: Principal, name: str) -> UserDetails:
    user = _response(name, _find(who, name))
    is_last = ADMIN in user.roles and lockout.is_last_user(name)
    return UserDetails(**user.model_dump(), last_administrator=is_last)


def list_users(who: Principal, query: Paging) -> Listing[UserAnswer]:
    who.require_admin()
    users = [(name, _response(name, user)) for name, user in directory.all_users().items()]
    return query.page("users", lambda after: in_order(users, after))


def put_user(who: Principal, name: str, request: UserRequest) -> tuple[UserAnswer, bool]:
    """Return the user, and whether they were created."""
    who.require_admin()
    if not is_user_name(name):
        message = (
            "A user name starts with a letter or a digit, and may contain those and . _ - + @, up to 100."
        )
        raise Invalid(FieldError(message, ("name",)))
    if request.name not in (None, name):
        raise Invalid(FieldError(f"The URL names the user {name}, and the body another.", ("name",)))
    known = {role.name for role in directory.roles_named(request.roles)}
    if missing := [(index, role) for index, role in enumerate(request.roles) if role not in known]:
        raise Invalid(
            *(unknown("role", role, [ADMIN, *dict(ROLES.entries())], ("roles", at)) for at, role in missing)
        )
    # The built-in administrator keeps that role, so that nobody can lock everyone out.
    user = User(email=request.email, roles=list(dict.fromkeys([ADMIN] * (name == ADMIN) + request.roles)))
    old = directory.user_named(name)
    if isinstance(old, IssuerUser):
        if set(user.roles) != set(old.roles):
            message = f"{name} gets roles from the rules of the issuer {old.issuer}. Change them there."
            raise Conflict(FieldError(message, ("roles",)))
        user = old.model_copy(update={"email": user.email})
    text = describe_edit("user", name, old.model_dump(), user.model_dump()) if old else ""
    action = "created" if old is None else "changed" if text else audit.UNCHANGED
    roles = "" if old and old.roles == user.roles else f"roles: {', '.join(user.roles) or 'none'}"
    with audit.recording(who, action, "user", name, roles, text=text):
        if old is None and (used := earlier_use(name)):
            USED_NAMES.put(name, UsedName(generation=used.generation + 1))
        _users_like(user).put(name, user)
    return _response(name, user), old is None


def delete_user(who: Principal, name: str) -> None:
    """Their jobs keep running. Tokens are deleted first, so that none works for a new user of that name."""
    user = _find(who, name)
    if name == ADMIN:
        raise Conflict(f"The user {ADMIN!r} is built in. Revoke its tokens instead.")
    with audit.recording(who, "deleted", "user", name):
        for key, _ in list(_tokens_of(name, user)):
            _tokens_for(user).delete(key)
        USED_NAMES.replace(name, None, UsedName())
        _users_like(user).delete(name)


def create_token(who: Principal, name: str, request: TokenRequest, key: str = "") -> NewToken:
    """Raises `Conflict` for a `key` that has made a token: its secret cannot be given again."""
    if issuer := _issuer_of(_find(who, name)):
        raise Conflict(
            f"{name} signs in through {issuer}, and a token would outlast their account there. "
            "They can use 'duebell login'; for a program, add a user."
        )
    now = host.now()
    expires = None if request.expires is None else time_or_delay(request.expires, "expires", UTC_ZONE, now)
    if expires and expires <= now:
        raise Invalid(FieldError(f"{utc_text(expires)} has passed.", ("expires",)))
    secret = new_secret()
    token = Token(
        id=host.new_id(), user=name, created_at=now, expires=expires, description=request.description
    )
    with audit.recording(who, "created", "token", token.id, f"for {name}"):
        if key and not TOKEN_KEYS.replace(hash_token(key), None, TokenKey(token=token.id), now + _KEY_KEPT):
            raise Conflict("That token was made already, and is shown only once. If it is lost, revoke it.")
        TOKENS.put(hash_token(secret), token, expires)
    return NewToken(**asdict(token), token=secret)


def ensure_token(user: str, token: str) -> None:
    """Store a given token. The sandbox uses this for its administrator."""
    key = hash_token(token)
    TOKENS.put(key, Token(id=key[:16], user=user, created_at=host.now(), description="The sandbox's"))


def list_tokens(who: Principal, name: str, query: Paging) -> Listing[TokenAnswer]:
    tokens = [(token.id, TokenAnswer(**asdict(token))) for _, token in _tokens_of(name, _find(who, name))]
    return query.page(f"tokens {name}", lambda after: in_order(tokens, after))


def revoke_token(who: Principal, name: str, token_id: str) -> None:
    user = _find(who, name)
    key = next((key for key, token in _tokens_of(name, user) if token.id == token_id), None)
    if key is None:
        raise NotFound(f"{name} has no token {token_id[:80]!r}.")
    with audit.recording(who, "revoked", "token", token_id, f"of {name}"):
        _tokens_for(user).delete(key)


def _find(who: Principal, name: str) -> User:
    who.require_admin()
    if (user := directory.user_named(name) if is_user_name(name) else None) is None:
        raise NotFound(unknown("user", name[:120], directory.all_users()))
    return user


def earlier_use(name: str) -> UsedName | None:
    """Release 1.0 kept no record of a deleted user, so look for what one would have left."""
    if used := USED_NAMES.get(name):
        return used
    has_alerts = any(unread_alerts(name).entries(page_size=1))
    return UsedName() if has_alerts or run_search.has_runs(name) else None


def _response(name: str, user: User) -> UserAnswer:
    return UserAnswer(name=name, email=user.email, roles=user.roles, issuer=_issuer_of(user))


def _issuer_of(user: User | None) -> str | None:
    return user.issuer if isinstance(user, IssuerUser) else None


def _users_like(user: User) -> Repository[Any]:
    return ISSUER_USERS if isinstance(user, IssuerUser) else USERS


def _tokens_for(user: User) -> Repository[Any]:
    return ISSUER_TOKENS if isinstance(user, IssuerUser) else TOKENS


def _tokens_of(name: str, user: User) -> Iterator[tuple[str, Token]]:
    return ((key, token) for key, token in _tokens_for(user).entries() if token.user == name)
