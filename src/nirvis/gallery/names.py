"""People's names and ids, and when two spellings are one."""

import unicodedata

from nirvis.decision import Who
from nirvis.errors import NirvisError, brief

_LONGEST = 200
_QUOTES = str.maketrans("’‘ʼ‐‑–", "'''---")


def _clean(text: str, noun: str) -> str:
    """Composed, because macOS spells folder names with separate accents."""
    if not isinstance(text, str):
        raise NirvisError(f"{noun} is text, not {brief(repr(text))}")
    cleaned = unicodedata.normalize("NFC", text).strip()
    if not (len(cleaned) <= _LONGEST and name_key(cleaned)):
        raise NirvisError(f"{noun} has 1 to {_LONGEST} characters, not {text[:40]!r}")
    if cleaned in (".", ".."):  # No address could name them.
        raise NirvisError(f"{cleaned!r} is not {noun}")
    if not cleaned.isprintable() and any(unicodedata.category(c) in ("Cc", "Cs") for c in cleaned):
        raise NirvisError(f"{text!r} holds a control character, or bytes that aren't text")
    return cleaned


def clean_name(name: str) -> str:
    return _clean(name, "a name")


def clean_id(identifier: str) -> str:
    return _visible(_clean(identifier, "an id")).strip()


def clean_who(name: str, identifier: str | None = None) -> Who:
    return Who(clean_name(name), None if identifier in (None, "") else clean_id(identifier))


def _visible(text: str) -> str:
    return "".join(c for c in text if unicodedata.category(c) != "Cf")


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, or marks that look the same or can't be
    seen. Galleries store it, so a change needs a migration."""
    if not name.isascii():
        name = _visible(unicodedata.normalize("NFKC", name)).translate(_QUOTES)
    return " ".join(name.casefold().split())
