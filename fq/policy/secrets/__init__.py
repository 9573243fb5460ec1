"""Recognising secret files and values, and keeping them from the model and the store."""

from fq.policy.secrets.files import SECRET_FOLDERS, is_secret_file
from fq.policy.secrets.redactor import Redactor, has_redaction_marker, redact, scan, secret_values
from fq.policy.secrets.sources import reading, redactor_for
from fq.policy.secrets.values import is_secret_variable

__all__ = [
    "SECRET_FOLDERS",
    "Redactor",
    "has_redaction_marker",
    "is_secret_file",
    "is_secret_variable",
    "reading",
    "redact",
    "redactor_for",
    "scan",
    "secret_values",
]
