"""The settings table's kind for the audit trail."""

from chalicelib.model.audit import AuditEntry
from chalicelib.storage.settings_store import Repository

AUDIT = Repository("audit", AuditEntry)
