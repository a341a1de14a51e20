"""What an edit changed, in words."""

from collections.abc import Iterable, Mapping

from chalicelib.timing.words import listed

# The keys that do not read as nouns.
_NOUN_OF_KEY = {
    "when": "schedule",
    "timezone": "time zone",
    "dst": "clock-change policy",
    "max_runs": "run limit",
    "paused": "pause",
    "overlap": "overlap policy",
    "missed": "missed-run policy",
    "retry": "retry policy",
    "keep": "retention",
    "run_as": "identity",
    "notify": "notifications",
    "expect": "expectations",
    "params": "parameters",
    "role_arn": "ARN",
}


def changed_keys(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]


def nouns_of(keys: Iterable[str]) -> list[str]:
    return [_NOUN_OF_KEY.get(key, key) for key in keys]


def describe_edit(kind: str, name: str, old: Mapping[str, object], new: Mapping[str, object]) -> str:
    """Names the keys that differ, and never their values."""
    changed = changed_keys(old, new)
    nouns = nouns_of(key for key in changed if key != "enabled")
    if "enabled" in changed:
        also = f", and changed its {listed(nouns)}" if nouns else ""
        return f"{'Enabled' if new['enabled'] else 'Disabled'} the {kind} {name}{also}"
    return f"Changed the {listed(nouns)} of the {kind} {name}" if nouns else ""
