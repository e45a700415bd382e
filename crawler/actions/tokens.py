"""Recognises nonces and CSRF tokens. A site puts one in a URL because requesting that URL changes something."""

import re

from crawler.actions.vocabulary import normalize_words

# Matched against the name without separators. Session ids are not here: they are on every link of a site.
_CSRF_NAME = re.compile(
    r"\w*(?:(?<!an)(?<!an[nm]o)nonce|csrf|xsrf|forgery)\w*|sesskey|sessionkey|sesc|form(?:key|token|hash)|"
    r"(?:authenticity|requestverification|security|request|action|sec|atl|wpedit)token|sectok|mypostkey|linkhash"
)
_TOKEN_NAME = re.compile(r"\w*token|tok|security|(?:confirm(?:ation)?|activation|unsubscribe|reset)(?:key|code|hash)")
# These select a page of results or authenticate a read.
_READ_TOKEN_NAME = re.compile(r"\w*(?:pag(?:e|ing|ination)|next|prev|continu|cursor|resumption|access|api|preview)\w*")
_TOKEN_VALUE = re.compile(r"[\w+/=.:~ -]{8,}")
_PLAIN_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[ _-][A-Za-z][a-z]*)*")
_HEX_DIGEST = re.compile(r"(?=\d*[a-f])[0-9a-f]{32,128}", re.IGNORECASE)
_RANDOM_NAME = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,12}")
_RANDOM_VALUE = re.compile(r"(?=(?:\D*\d){2})(?:(?=\d*[a-f])[0-9a-f]{8,}|(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/=]{16,})")
_IDENTIFIER_NAME = re.compile(r"\w*(?:id|ids|commit|sha|rev|revision|ref|version|cursor|diff)|[hv]|hb|ver|utm\w+")


def is_token_parameter(name: str, value: str) -> bool:
    """Return whether the parameter is a token by its name, or by a shape that only tokens have."""
    compact_name = normalize_words(name).replace(" ", "")
    if value and _CSRF_NAME.fullmatch(compact_name):
        return True
    if _TOKEN_NAME.fullmatch(compact_name) and not _READ_TOKEN_NAME.fullmatch(compact_name):
        return bool(_TOKEN_VALUE.match(value)) and (not _PLAIN_WORDS.fullmatch(value) or set(value) <= set("abcdef"))
    return bool(
        value.endswith("+\\")  # MediaWiki
        or (value == "1" and _HEX_DIGEST.fullmatch(name))  # Joomla
        or (_RANDOM_NAME.fullmatch(name) and _HEX_DIGEST.fullmatch(value))  # Simple Machines Forum
    )


def has_random_value(name: str, value: str) -> bool:
    """Return whether `value` has the shape of a token, and `name` does not declare it to be an identifier."""
    return bool(_RANDOM_VALUE.fullmatch(value)) and not _IDENTIFIER_NAME.fullmatch(name.lower())
