"""What a template is, and what it can see."""

from collections.abc import Callable, Mapping
from typing import NamedTuple
from zoneinfo import ZoneInfo


class TemplateError(Exception):
    """A template is not allowed or cannot be filled in. The message says why, in the user's terms."""


class UndefinedName(TemplateError):
    pass


def is_template(text: object) -> bool:
    return isinstance(text, str) and ("{{" in text or "{%" in text)


class Scope(NamedTuple):
    # This and the mappings in it may be lazy: only what a template touches is looked up.
    names: Mapping[str, object]
    zone: ZoneInfo
    secret: Callable[[str], str] | None = None
