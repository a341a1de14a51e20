"""Authentication by an issuer: a person's sign-in through the browser, and a program's JWT."""

import re
import secrets
from datetime import timedelta

from pydantic import Field

from chalicelib import host
from chalicelib.errors import Forbidden, NotFound, Unauthenticated
from chalicelib.model.documents import Issuer
from chalicelib.model.issuers import Claims, is_same_issuer, program_name, roles_for
from chalicelib.model.people import ADMIN
from chalicelib.model.rights import Principal
from chalicelib.model.sign_ins import Authorization
from chalicelib.model.summaries import ResponseModel
from chalicelib.operations import issuer_users, people, signing_in
from chalicelib.operations.inputs import is_name
from chalicelib.scheduling import directory
from chalicelib.settings import settings
from chalicelib.storage.sign_ins import AUTHORIZATIONS, ISSUERS, take
from chalicelib.timing.words import listed, shown

SIGN_IN_TAKES = timedelta(minutes=15)
_ADMINISTRATORS_NAMED = 3


class Audience(ResponseModel):
    url: str = Field(description="The issuer's.")
    audience: str


class SignInOptions(ResponseModel):
    issuers: list[str] = Field(description="Those that people sign in through.")
    audiences: list[Audience] = Field(description="Whose JWTs are taken as bearer tokens.")


def options() -> SignInOptions:
    """Public: a caller needs this before they can prove anything."""
    issuers = [issuer for _, issuer in ISSUERS.entries()]
    return SignInOptions(
        issuers=[it.name for it in issuers if it.client_id],
        audiences=[Audience(url=it.url, audience=it.audience) for it in issuers if it.audience],
    )


def start_url(name: str) -> str:
    """On the public host, however the pages were reached: the issuer sends the browser back there, for its cookie."""
    return f"{settings().url}/signin/{name}"


def redirect_uri(name: str) -> str:
    """One for each issuer, so that none can pass off its answer as another's."""
    return f"{start_url(name)}/callback"


def begin(name: str, browser: str, next_path: str) -> str:
    """Where to send the browser. `browser` is a secret in its cookie: only it can finish this sign-in."""
    from chalicelib.oidc import code_flow

    state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
    authorization = Authorization(issuer=name, nonce=nonce, verifier=verifier, next=next_path)
    url = code_flow.authorization_url(_for_people(name), redirect_uri(name), state, authorization)
    AUTHORIZATIONS.put(_key(state, browser), authorization, host.now() + SIGN_IN_TAKES)
    return url


def finish(name: str, browser: str, state: str, code: str, error: str) -> tuple[str, str]:
    """Return a token for the person, and the page that they wanted."""
    from chalicelib.oidc import code_flow

    authorization = take(AUTHORIZATIONS, _key(state, browser))
    if authorization is None or authorization.issuer != name:
        raise Unauthenticated("This sign-in has been used, has expired, or began in another browser.")
    if error or not code:
        raise Unauthenticated(f"{name} did not sign you in: {error[:300].rstrip('.') or 'it sent no code'}.")
    issuer = _for_people(name)
    user = _admit(issuer, code_flow.claims_for(issuer, redirect_uri(name), code, authorization))
    expires = host.now() + signing_in.SESSION_LASTS
    token = issuer_users.issue_token(host.new_id(), user, expires, f"A sign-in through {name}")
    return token, authorization.next


def by_bearer(text: str) -> Principal:
    """A JWT starts with the Base64 of `{`, and has three parts. No token that Duebell makes does."""
    return _by_jwt(text) if re.fullmatch(r"e[yw][^.]*\.[^.]*\.[^.]*", text) else signing_in.by_token(text)


def _by_jwt(text: str) -> Principal:
    """The roles are those of this JWT alone, since two of one subject may differ. No user is made."""
    from chalicelib.oidc import jwts

    issuer = _named_by(jwts.unverified_claims(text))
    claims = jwts.verified(text, issuer.url, str(issuer.audience)).claims
    roles = directory.roles_named(roles_for(issuer.roles, claims))
    if not roles:
        raise _no_rule(issuer, shown(claims["sub"]), issuer.contact)
    found = issuer_users.find(issuer, claims["sub"]) if issuer.client_id else None
    if person := found and directory.principal_named(found[0]):
        return person._replace(roles=roles)
    return Principal(program_name(issuer.name, claims["sub"]), None, roles)


def _named_by(claims: Claims) -> Issuer:
    named, audience = claims.get("iss"), claims.get("aud")
    trusted = [it for _, it in ISSUERS.entries() if it.audience and is_same_issuer(it.url, named)]
    if not trusted:
        raise Unauthenticated(f"The JWT is from {shown(named)}, whose JWTs are not taken here.")
    audiences = audience if isinstance(audience, list) else [audience]
    if issuer := next((it for it in trusted if it.audience in audiences), None):
        return issuer
    raise Unauthenticated(f"The JWT is for another audience than {trusted[0].audience!r}.")


def _admit(issuer: Issuer, claims: Claims) -> str:
    roles, found = roles_for(issuer.roles, claims), issuer_users.find(issuer, str(claims["sub"]))
    if found:
        issuer_users.update(*found, issuer, claims, roles)  # also when none is left: their tokens lose them
    if not roles:
        raise _no_rule(
            issuer, shown(claims.get("email") or claims["sub"]), issuer.contact or _administrators()
        )
    return found[0] if found else issuer_users.create(issuer, claims, roles)


def _no_rule(issuer: Issuer, who: str, contact: str | None) -> Forbidden:
    return Forbidden(
        f"No rule of the issuer {issuer.name} gives {who} a role. "
        f"Ask {contact or 'an administrator of this Duebell'} for access."
    )


def _administrators() -> str | None:
    addresses = [it.email for it in directory.all_users().values() if it.email and ADMIN in it.roles]
    return f"an administrator ({listed(addresses[:_ADMINISTRATORS_NAMED], 'or')})" if addresses else None


def _for_people(name: str) -> Issuer:
    issuer = ISSUERS.get(name) if is_name(name) else None
    if issuer is None or issuer.client_id is None:
        raise NotFound(f"There is no issuer {name[:120]!r} that people sign in through.")
    return issuer


def _key(state: str, browser: str) -> str:
    return people.hash_token(state) + people.hash_token(browser)
