"""The settings table's kinds for API tokens and sessions."""

from chalicelib.model.tokens import IssuerToken, Token, TokenKey
from chalicelib.storage.settings_store import Repository

TOKENS = Repository("token", Token)
TOKEN_KEYS = Repository("token_key", TokenKey)
SESSIONS = Repository("session", Token)
# Apart from other tokens: 1.0 would let them pass for any user whom it was given under the same name.
ISSUER_TOKENS = Repository("issuer_token", IssuerToken)
