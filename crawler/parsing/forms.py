"""Reads HTML forms, for the login and for the discovery of a site's search."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborHTMLParser

if TYPE_CHECKING:
    from bs4 import Tag

_INERT_SELECTOR = "template, iframe, xmp, noembed, noframes"  # A browser finds no fields in these.


@dataclass(frozen=True)
class FormField:
    """An `input` or `button` element. `type` is in lower case, with the element's default applied."""

    tag: str
    type: str
    name: str
    value: str
    is_checked: bool
    is_disabled: bool


@dataclass(frozen=True)
class Form:
    attributes: dict[str, str]
    fields: list[FormField]

    @property
    def action(self) -> str:
        return self.attributes.get("action", "")

    @property
    def method(self) -> str:
        return self.attributes.get("method", "").lower() or "get"

    def count_password_fields(self) -> int:
        return sum(field.type == "password" for field in self.fields)


def iter_forms(tree: LexborHTMLParser) -> Iterator[Form]:
    """Yield the forms of `tree` in document order.

    Beautiful Soup reads each form as `tree` serializes it. On the original markup, its parser would differ from a
    browser's: it nests unclosed forms, and decodes the `&reg` of `action="?a=1&region=eu"`.
    """
    from bs4 import BeautifulSoup, ParserRejectedMarkup  # Slow to import, and most crawls read no form.

    for node in tree.css("form"):
        with suppress(ParserRejectedMarkup):
            form = BeautifulSoup(node.html or "", "html.parser", multi_valued_attributes=None).form
            assert form is not None
            for element in form.select(_INERT_SELECTOR):
                element.extract()
            attributes = {name: str(value) for name, value in form.attrs.items()}
            yield Form(attributes, [_parse_field(element) for element in form.select("input, button")])


def _parse_field(element: "Tag") -> FormField:
    return FormField(
        tag=element.name,
        type=str(element.get("type", "")).lower() or ("submit" if element.name == "button" else "text"),
        name=str(element.get("name", "")),
        value=str(element.get("value", "")),
        is_checked=element.has_attr("checked"),
        is_disabled=element.has_attr("disabled"),
    )
