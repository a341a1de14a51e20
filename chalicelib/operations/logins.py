"""`duebell login` through the browser: the terminal shows a code, its user confirms it, and it gets a token.

As in OAuth's device flow, the browser is never sent to the terminal, so the two may be on different machines.
"""

import re
import secrets
from dataclasses import replace
from hmac import compare_digest
from urllib.parse import urlencode

from pydantic import Field

from chalicelib import host
from chalicelib.errors import Conflict, Forbidden, NotFound, Unauthenticated
from chalicelib.model.fields import InputModel
from chalicelib.model.sign_ins import Login
from chalicelib.model.summaries import ResponseModel, Second
from chalicelib.operations import audit, issuer_users, people, signing_in, single_sign_on
from chalicelib.settings import settings
from chalicelib.storage.sign_ins import LOGINS, take
from chalicelib.storage.tokens import ISSUER_TOKENS, SESSIONS

_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # they spell no word, and none looks like a digit
_OVER = "This login has been used or has expired. Run 'duebell login' again."


class NewLogin(ResponseModel):
    code: str = Field(description="Show it: the browser asks whether it is the same.")
    url: str = Field(description="Where the person signs in.")
    secret: str = Field(description="To collect the token with.")
    expires: Second


class CollectRequest(InputModel):
    secret: str


class LoginResult(ResponseModel):
    token: str | None = Field(description="Null until the person has confirmed. It is given once.")
    expires: Second | None


def start() -> NewLogin:
    if not (issuers := single_sign_on.options().issuers):
        raise Conflict("No issuer is set up for people to sign in through. Use a token.")
    code = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(3))
    secret, expires = secrets.token_urlsafe(32), host.now() + single_sign_on.SIGN_IN_TAKES
    LOGINS.put(code, Login(secret_hash=people.hash_token(secret), expires=expires), expires)
    # By way of the issuer even if the browser has a session, so that the roles and the hours are fresh.
    page = single_sign_on.start_url(issuers[0]) if len(issuers) == 1 else f"{settings().url}/signin"
    url = f"{page}?{urlencode({'next': f'/login/{code}'}, safe='/')}"
    return NewLogin(code=code, url=url, secret=secret, expires=expires)


def waiting(code: str) -> Login:
    if (login := _find(code)) is None or login.confirmed_by:
        raise NotFound(_OVER)
    return login


def confirm(session_secret: str, code: str) -> None:
    login, session = waiting(code), SESSIONS.get(people.hash_token(session_secret))
    if not (session and session.parent and ISSUER_TOKENS.get(session.parent)):
        raise Forbidden("You signed in with a token. Give that to 'duebell login --token'.")
    LOGINS.put(code, replace(login, confirmed_by=session.parent), login.expires)


def collect(code: str, request: CollectRequest) -> LoginResult:
    login = _find(code)
    if login is None or not compare_digest(login.secret_hash, people.hash_token(request.secret)):
        raise Unauthenticated(_OVER)
    if login.confirmed_by is None:
        return LoginResult(token=None, expires=None)
    parent = ISSUER_TOKENS.get(login.confirmed_by) if take(LOGINS, code) else None
    if parent is None or (who := signing_in.holder_of(parent)) is None:
        raise Unauthenticated(_OVER)
    # No later than the browser's, or one login after another would never meet the issuer again.
    expires = min(filter(None, (parent.expires, host.now() + signing_in.SESSION_LASTS)))
    token_id = host.new_id()
    with audit.recording(who, "created", "token", token_id, f"for {who.name}, by duebell login"):
        token = issuer_users.issue_token(token_id, who.name, expires, "duebell login")
    return LoginResult(token=token, expires=expires)


def _find(code: str) -> Login | None:
    return LOGINS.get(code) if re.fullmatch(r"[A-Z-]{1,20}", code) else None
