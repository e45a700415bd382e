"""The definition of a search source, with the validation shared by the form, the API and file imports."""

import re
from collections.abc import Mapping
from typing import Any
from unicodedata import normalize
from urllib.parse import quote

import msgspec
from msgspec import Struct

from crawler import validators
from crawler.exceptions import InvalidOptionsError
from crawler.urls import HTTP_SCHEMES, get_origin, redact_login, resolve_url

OPERATORS = {
    "phrase": '"a phrase"',
    "AND": "a AND b, where a space is not enough",
    "OR": "a OR b",
    "NOT": "a NOT b",
    "minus": "a -b",
    "parentheses": "(a OR b) c",
    "prefix": "begin*",
    "NEAR": "a NEAR/3 b",
    "title": "title:a",
    "intitle": "intitle:a",
    "url": "url:a",
    "inurl": "inurl:a",
}
_MAX_NAME_LENGTH = 100
_PLACEHOLDER = re.compile(r"\{(?!(?:query|page)\})[^{}]*\}")


class SourceDefinition(Struct, frozen=True, omit_defaults=True):
    name: str
    url: str
    group: str = ""
    method: str = "GET"
    body: str = ""  # The POST body, in query string syntax.
    operators: tuple[str, ...] = ()
    more_urls: tuple[str, ...] = ()
    more_texts: tuple[str, ...] = ()
    discard_urls: tuple[str, ...] = ()
    discard_texts: tuple[str, ...] = ()

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "SourceDefinition":
        """Validate `values` and return the definition. Raise InvalidOptionsError with a message per invalid field."""
        parsed: dict[str, Any] = {}
        errors = {name: "Unknown field." for name in values if name not in _FIELD_PARSERS}
        for name, parser in _FIELD_PARSERS.items():
            try:
                if values.get(name) or name in ("name", "url"):
                    parsed[name] = parser(values.get(name) or "")
            except ValueError as error:
                errors[name] = str(error)
        if not errors and parsed.get("body") and parsed.get("method") != "POST":
            errors["body"] = "Only a POST has a body."
        if not errors and "{query}" not in parsed["url"] + parsed.get("body", ""):
            errors["body" if parsed.get("method") == "POST" else "url"] = "Write {query} where the search terms go."
        if errors:
            raise InvalidOptionsError(errors)
        return cls(**parsed)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "SourceDefinition":
        return msgspec.convert(values, cls)

    def to_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = msgspec.to_builtins(self)
        return values

    @property
    def has_page_placeholder(self) -> bool:
        return "{page}" in self.url + self.body

    def build_request(self, query: str, page: int = 1) -> tuple[str, bytes | None]:
        """Return the URL and the POST body (None for GET) for result page `page` of `query`."""
        url, body = (
            template.replace("{page}", str(page)).replace("{query}", quote(query, safe=""))
            for template in (self.url, self.body)
        )
        return resolve_url(url, ""), body.encode() if self.method == "POST" else None


def _parse_label(value: Any) -> str:
    if len(label := " ".join(normalize("NFC", validators.parse_text(value)).split())) > _MAX_NAME_LENGTH:
        raise ValueError(f"The maximum length is {_MAX_NAME_LENGTH} characters, got {len(label)}.")
    return label


def _parse_name(value: Any) -> str:
    if not (name := _parse_label(value)):
        raise ValueError("A name is required.")
    return name


def _parse_template(value: Any) -> str:
    """Parse the template `value`, also accepting the placeholders of OpenSearch and browser search settings."""
    template = re.sub(
        r"\{searchTerms\}|\{query\}|%7Bquery%7D|%s", "{query}", validators.parse_text(value), flags=re.IGNORECASE
    )
    if unknown := _PLACEHOLDER.search(template):
        raise ValueError(f"The placeholder {unknown[0]} is unknown. Use {{query}} or {{page}}.")
    return template


def _parse_url(value: Any) -> str:
    if redact_login(template := _parse_template(value)) != template:
        raise ValueError("Leave the user name and password out of the URL, and write any other @ as %40.")
    template = template.partition("#")[0]
    try:
        is_valid = template.lower().startswith(HTTP_SCHEMES) and "{" not in get_origin(resolve_url(template, ""))
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError("Enter an http or https URL, such as https://example.com/search?q={query}.")
    return template


def _parse_operator(value: Any) -> str:
    spellings = {name.lower(): name for name in OPERATORS}
    return spellings[validators.make_choice_validator(*spellings)(value)]


_FIELD_PARSERS: dict[str, validators.Validator] = {
    "name": _parse_name,
    "url": _parse_url,
    "group": _parse_label,
    "method": lambda value: validators.make_choice_validator("get", "post")(value).upper(),
    "body": _parse_template,
    "operators": validators.make_list_validator(_parse_operator, r"[\s,;]+"),
    **dict.fromkeys(
        ("more_urls", "more_texts", "discard_urls", "discard_texts"),
        validators.make_list_validator(validators.parse_text),
    ),
}
