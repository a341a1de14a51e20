"""An entry of the audit trail."""

from dataclasses import dataclass

from chalicelib.model.fields import Instant, Record
from chalicelib.timing import utc_text


@dataclass(frozen=True, kw_only=True)
class AuditEntry(Record):
    time: Instant
    user: str
    action: str
    kind: str
    name: str
    detail: str = ""
    text: str = ""  # stored only where `action`, `kind` and `name` do not say it all
    # False from just before the change until just after it, and for good if a crash came in between.
    confirmed: bool = True

    @property
    def sentence(self) -> str:
        if (self.action, self.kind) == ("set", "run"):
            return f"Set a variable of the run {self.name}"
        return self.text or f"{self.action.capitalize()} the {self.kind} {self.name}"

    def matches(self, search: str) -> bool:
        """Whether each word of the search is somewhere in what the entry shows."""
        shown = [utc_text(self.time), self.user, self.sentence, self.detail]
        text = " ".join(shown if self.confirmed else [*shown, "unconfirmed"]).casefold()
        return all(word in text for word in search.casefold().split())
