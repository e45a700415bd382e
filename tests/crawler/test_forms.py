import pytest
from selectolax.lexbor import LexborHTMLParser

from crawler.parsing.forms import FormField, iter_forms


def parse_forms(html):
    return list(iter_forms(LexborHTMLParser(html)))


def test_form_fields_have_default_types_and_states():
    [form] = parse_forms("<FORM><input name=a><input TYPE=Checkbox name=b checked disabled><button value=é>")
    assert form.method == "get"
    assert form.fields == [
        FormField("input", "text", "a", "", is_checked=False, is_disabled=False),
        FormField("input", "checkbox", "b", "", is_checked=True, is_disabled=True),
        FormField("button", "submit", "", "é", is_checked=False, is_disabled=False),
    ]


def test_form_action_with_entity_prefix_is_unchanged():
    assert parse_forms('<form action="/?a=1&region=eu&amp;b=2">')[0].action == "/?a=1&region=eu&b=2"


def test_form_nested_start_tag_is_ignored():
    [form] = parse_forms("<form action=/first><input name=a><form action=/second><input name=b></form>")
    assert [field.name for field in form.fields] == ["a", "b"]


@pytest.mark.parametrize("tag", ["template", "textarea", "script", "iframe", "xmp"])
def test_form_markup_in_inert_element_is_no_field(tag):
    [form] = parse_forms(f"<form><{tag}><input name=inert></{tag}><input name=a></form>")
    assert [field.name for field in form.fields] == ["a"]
