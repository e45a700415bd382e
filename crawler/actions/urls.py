"""Finds evidence of an action in a URL alone."""

import re
from functools import lru_cache
from itertools import pairwise
from urllib.parse import parse_qsl, unquote

from crawler.actions.evidence import CART_EVIDENCE, LOGOUT_EVIDENCE, Evidence, EvidenceType
from crawler.actions.tokens import has_random_value, is_token_parameter
from crawler.actions.vocabulary import (
    Strength,
    is_cart_command,
    is_logout_name,
    is_object_name,
    normalize_words,
    parse_command,
)
from crawler.records import ResourceType
from crawler.resource_types import detect_kind_from_url
from crawler.urls import get_path_and_query

_ASSET_TYPES = (ResourceType.STYLESHEET, ResourceType.SCRIPT, ResourceType.FONT)
_EXTENSION = re.compile(r"\.(?:php\d?|aspx?|ashx|jsp|do|action|cgi|pl|cfm|json|js|(?P<document>[sx]?html?))$", re.I)
_RECORD_ID = re.compile(r"\d+|(?=.*\d)[0-9a-f-]{12,}", re.IGNORECASE)
_DATE_DIRECTORY = re.compile(r"/(?:19|20)\d\d(?:/[01]?\d(?:/[0-3]?\d)?)(?=/)")
_ID_PARAMETER = re.compile(r"(?!s(?:ession)?_?id$|utm_|.*clid$)(?:\w*ids?|pk|item|key|name|file|user|email)", re.I)
_CODE_NAME = re.compile(r"[a-z]_[a-z]|[a-z][A-Z]")  # `delete_widget` names a function, `delete-widgets` an article
# Everything below the first kind of directory is an article; below the second, only the direct children are.
_MANUAL_DIRECTORY = re.compile(
    r"docs?|documentation|manuals?|reference|help|hilfe|aide|ayuda|faqs?|guides?|tutorials?|how-?tos?|kb|glossary"
)
_ARTICLE_DIRECTORY = re.compile(r"wiki|blog|news|tags?|tagged|category|topics|articles|support|commands|search")
_ADMIN_DIRECTORY = re.compile(
    r"(?:wp-|site-?|_)?admin|administrator|admincp|adm|modcp|backend|back-?office|phpmyadmin|typo3|umbraco|wp-cron"
)
_LANGUAGE_DIRECTORY = re.compile(r"[a-z]{2}(?:[-_][a-z]{2})?|index")
_COMMAND_PARAMETER = re.compile(r"\w*action\d?|act|do|op|operation|cmd|command|task|mode|_?method|func|sa|wc-ajax")
_ROUTE_PARAMETER = re.compile(r"r|route|q|_route_|controller")
_TEXT_PARAMETER = re.compile(
    r"[sqk]|\w*(?:search|query|keyword|term|title|tag|topic|filter|sort|status|type|highlight|return|redirect)\w*|"
    r"page|pages|name|slug|category|cat|id|target|from|next|word|text|view|tab|section|wp\w+|utm_\w+"
)
_NON_LOGOUT_PARAMETERS = ("s", "search", "query", "image", "icon")
_MAX_PARAMETERS = 100

Parameters = list[tuple[str, str]]


@lru_cache(maxsize=4096)  # A URL is checked when it is queued, and again when it is requested.
def find_url_evidence(url: str, *, signed_in: bool) -> Evidence | None:
    """Return the strongest evidence that requesting `url` changes the site.

    With `signed_in`, weaker evidence suffices, as the request would carry the user's rights.
    """
    path, _, query = get_path_and_query(url).partition("?")
    resource_type = detect_kind_from_url(path)
    is_file = resource_type is not None and not path.endswith(".json")
    segments = _split_path(path)
    parameters = parse_qsl(query.replace(";", "&"), keep_blank_values=True)[:_MAX_PARAMETERS] if query else []
    if signed_in and _is_logout(segments[:-1] if is_file else segments, parameters):
        return LOGOUT_EVIDENCE
    if _is_cart_action(segments, parameters, is_file):
        return CART_EVIDENCE
    token_name = None if is_file else _find_token_name(segments, parameters, signed_in)
    is_strict = signed_in or token_name is not None
    verb = _find_query_verb(parameters, is_strict)
    if not verb and not is_file:
        verb = _find_path_verb(segments, parameters, is_strict)
    elif not verb and signed_in and resource_type not in _ASSET_TYPES:
        verb = next((name for name in segments[-3:-1] if _is_strong_command(name)), None)  # /files/delete/a.pdf
    if verb:
        return Evidence(EvidenceType.ACTION, f"Its URL names the action “{verb[:60]}”.")
    if token_name:
        return Evidence(EvidenceType.TOKEN, f"Its parameter “{token_name[:60]}” is a security token, as actions have.")
    if signed_in and not is_file and (directory := _find_admin_directory(segments)):
        return Evidence(
            EvidenceType.ADMIN_AREA, f"It is in the administration area “{directory}”, where a request can change data."
        )
    return None


def is_article_url(url: str) -> bool:
    """Return whether `url` names a document, so that a verb in a link's label is its topic."""
    path, _, query = get_path_and_query(url).partition("?")
    segments = _split_path(path)
    if query:
        return False
    return not segments or detect_kind_from_url(path) is not None or _is_article(segments, len(segments) - 1)


def _split_path(path: str) -> list[str]:
    """Return the decoded segments of `path`. A permalink date becomes `blog`, so it is not mistaken for a record id."""
    return [unquote(segment).partition(";")[0] for segment in _DATE_DIRECTORY.sub("/blog", path).split("/") if segment]


@lru_cache(maxsize=8192)
def _strip_extension(segment: str) -> str:
    return _EXTENSION.sub("", segment)


def _is_in_article_directory(segments: list[str], index: int) -> bool:
    directories = [segment.lower() for segment in segments[:index]]
    return bool(directories) and (
        bool(_ARTICLE_DIRECTORY.fullmatch(directories[-1])) or any(map(_MANUAL_DIRECTORY.fullmatch, directories))
    )


def _is_article(segments: list[str], index: int) -> bool:
    if _RECORD_ID.fullmatch(segments[index]):
        return False
    extension = _EXTENSION.search(segments[-1])
    return bool(extension["document"]) if extension else _is_in_article_directory(segments, index)


def _is_logout(segments: list[str], parameters: Parameters) -> bool:
    for index, segment in enumerate(segments):
        name = _strip_extension(segment)
        if is_logout_name(name):
            is_exact = len(normalize_words(name).split()) == 1
            in_manual = any(_MANUAL_DIRECTORY.fullmatch(directory.lower()) for directory in segments[:index])
            if ":" in name or (is_exact and not in_manual) or not _is_article(segments, index):
                return True
        elif name == "destroy" and index and segments[index - 1] in ("session", "sessions"):
            return True
    return any(
        is_logout_name(name) or (name not in _NON_LOGOUT_PARAMETERS and is_logout_name(value.rpartition("/")[2]))
        for name, value in parameters
    )


def _is_cart_action(segments: list[str], parameters: Parameters, is_file: bool) -> bool:
    for name, value in parameters:
        is_command = _COMMAND_PARAMETER.fullmatch(name.lower()) or _ROUTE_PARAMETER.fullmatch(name)
        if is_cart_command(name) or (is_command and is_cart_command(" ".join(value.split("/")[-2:]))):
            return True
        if is_command and normalize_words(value) in ("buy now", "add product"):
            return True
    values = dict(parameters)
    if "add" in (*values, values.get("action")) and "cart" in map(_strip_extension, [*segments, *values.values()]):
        return True
    for index, segment in enumerate(segments):
        if not parameters and _is_article(segments, index):
            continue
        name = _strip_extension(segment)
        if (not is_file and is_cart_command(name)) or (
            index and name.isalpha() and is_cart_command(f"{segments[index - 1]} {name}")
        ):
            return True
    return False


def _find_token_name(segments: list[str], parameters: Parameters, signed_in: bool) -> str | None:
    names = {name.lower() for name, _ in parameters}
    if {"client_id", "response_type"} <= names:  # The nonce of an OpenID Connect request belongs to a login page.
        return None
    # Magento and others write parameters as /name/value/.
    path_parameters = [(name, value) for name, value in pairwise(segments) if len(value) > 11]
    for name, value in parameters + [pair for pair in path_parameters if has_random_value(*pair)]:
        if is_token_parameter(name, value):
            return name
    has_command = any(map(_COMMAND_PARAMETER.fullmatch, names))
    if has_command or signed_in:
        return next((name for name, value in parameters if has_random_value(name, value)), None)
    return None


def _is_strong_command(text: str) -> bool:
    command = parse_command(text)
    return command.strength is Strength.STRONG and not command.extra_word_count


def _find_query_verb(parameters: Parameters, is_strict: bool) -> str | None:
    for name, value in parameters:
        lower_name = name.lower()
        if _COMMAND_PARAMETER.fullmatch(lower_name):
            command = parse_command(value)
            if command.strength >= (Strength.AMBIGUOUS if is_strict else Strength.WEAK):
                return f"{name}={value}"
            if lower_name == "_method" and value.upper() in ("POST", "PUT", "PATCH"):
                return f"{name}={value}"
        elif _ROUTE_PARAMETER.fullmatch(name) and "/" in value:
            if _find_path_verb(_split_path(value), parameters, is_strict):
                return f"{name}={value}"
        elif is_strict and not _TEXT_PARAMETER.fullmatch(lower_name) and _is_strong_command(value):
            return f"{name}={value}"
        command = parse_command(name)
        if value.lower() in ("0", "false", "no") or command.extra_word_count or lower_name == "reset":
            continue  # `reset=1` clears a filter, and is on every link of some applications.
        if command.strength is Strength.STRONG or (is_strict and command.strength is Strength.WEAK):
            return name
    return None


def _find_path_verb(segments: list[str], parameters: Parameters, is_strict: bool) -> str | None:
    has_id_parameter = any(_ID_PARAMETER.fullmatch(name) or value.isdecimal() for name, value in parameters)
    for index, segment in enumerate(segments):
        name = _strip_extension(segment)
        command = parse_command(name)
        if not command.strength:
            continue
        previous_segment = segments[index - 1] if index else ""
        follows_id = bool(_RECORD_ID.fullmatch(previous_segment))
        precedes_id = index + 1 < len(segments) and bool(_RECORD_ID.fullmatch(segments[index + 1]))
        has_id = follows_id or precedes_id or has_id_parameter
        if command.extra_word_count:
            is_code_name = name != segment or bool(_CODE_NAME.search(name))
            is_code_name |= is_strict and not follows_id and name.lower().startswith(command.verb)  # /delete-widget/3
            if command.extra_word_count > 1 or not is_code_name or not has_id or command.strength < Strength.WEAK:
                continue
        if not is_strict and index and command.has_object and "-" in name and not has_id_parameter:
            continue  # A forum's /t/delete-account/12 is a topic.
        if _is_article(segments, index) and not has_id_parameter:
            # In /docs/15/delete the number is a version, but it may be a record id where the request has rights.
            is_record = is_strict and (follows_id or precedes_id) and not command.extra_word_count
            if not is_record or (command.strength < Strength.STRONG and name != segment):
                continue
        if command.strength is Strength.STRONG:
            is_action = is_strict or has_id or (bool(parameters) and command.verb in ("unsubscribe", "optout"))
        elif command.strength is Strength.WEAK:
            has_object = command.has_object or is_object_name(previous_segment) or index > 1
            is_action = (has_id or has_object or bool(parameters)) if is_strict else follows_id
        else:
            is_action = is_strict and (
                follows_id or (has_id and command.has_object) or (index > 1 and has_id_parameter)
            )
        if is_action:
            return name
    return None


def _find_admin_directory(segments: list[str]) -> str | None:
    """Return the administration directory in `segments`, if any.

    `admin` counts at the root of a site or of an application in a directory, but not in /author/admin/.
    """
    names = [_strip_extension(segment).lower() for segment in segments]
    if "wp-admin" in names:
        return "wp-admin"
    start_index = int(bool(names) and bool(_LANGUAGE_DIRECTORY.fullmatch(names[0])))
    for index, name in enumerate(names[: start_index + 2]):
        if _ADMIN_DIRECTORY.fullmatch(name):
            is_user_name = index > 0 and names[index - 1] in ("author", "authors", "user", "users", "u", "members")
            is_document = index == len(names) - 1 and _is_article(segments, index)
            if not (is_user_name or is_document or _is_in_article_directory(segments, index)):
                return name
    return None
