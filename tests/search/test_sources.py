import re
from pathlib import Path
from unicodedata import normalize

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from sentinel.search.models import Source

FILE = '[[source]]\nname = "Ünï \\"x\\""\nurl = "https://example.com/?q={query}"\nmore_texts = ["Next", "›"]\n'


def upload_file(client, content):
    return client.post("/search/sources/import/", {"file": SimpleUploadedFile("a.toml", content)}, follow=True).text


def test_source_import_and_export_round_trip(authenticated_client):
    upload_file(authenticated_client, FILE.encode())
    assert b"".join(authenticated_client.get("/search/sources/export/")).decode() == FILE


def test_source_import_ignores_editor_formatting(authenticated_client):
    upload_file(authenticated_client, FILE.encode())
    unnormalized = "\ufeff\r\n" + FILE.replace("\n", "  \r\n\r\n").replace("name", "Name").replace("{query}", "%s")
    assert "1 source was imported" in upload_file(authenticated_client, unnormalized.encode())
    assert Source.objects.count() == 1


@pytest.mark.parametrize(
    "copy",
    [FILE.replace("\n", "\r"), f"```toml\n{FILE}```\n", FILE.replace(" ", "\u00a0"), normalize("NFD", FILE)],
    ids=["old line ends", "fenced", "no-break spaces", "decomposed letters"],
)
def test_source_import_accepts_pasted_text(authenticated_client, copy):
    upload_file(authenticated_client, copy.encode())
    assert b"".join(authenticated_client.get("/search/sources/export/")).decode() == FILE


def test_source_import_name_conflict_adds_suffix(authenticated_client):
    for content in (FILE, FILE.replace("example.com", "example.org")):
        authenticated_client.post("/api/search/sources/file/", content, "application/toml")
    assert [source.name for source in Source.objects.all()] == ['Ünï "x"', 'Ünï "x" (2)']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE + FILE.replace("{query}", "x"), "Source 2: url: Write {query}"),
        (FILE + "colour = 1", "colour: Unknown field"),
        (FILE + "operators = ['XOR']", "Choose one of"),
        (FILE + "body = 'a=b'", "Only a POST"),
        (FILE.replace("https://", "file://"), "http or https"),
        (FILE.replace("example.com", "{query}.example.com"), "http or https"),
        (FILE.replace("{query}", "{words}"), "{words} is unknown"),
        (FILE + "name =\n", "line 5"),
        ("", "[[source]]"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (" " * 2**20 + FILE, "larger than"),
    ],
    ids=lambda value: value[-20:],
)
def test_source_import_invalid_file_imports_nothing(authenticated_client, content, message):
    assert message in upload_file(authenticated_client, content.encode())
    assert not Source.objects.exists()


def test_source_form_creates_updates_and_deletes(authenticated_client):
    fields = {"name": "One", "url": "https://example.com/?q={query}", "operators": ["OR"], "more_texts": "a\r\n\r\nb "}
    assert authenticated_client.post("/search/sources/new/", fields).status_code == 302
    assert "of this name already" in authenticated_client.post("/search/sources/new/", fields).text
    path = f"/search/sources/{Source.objects.get().pk}/"
    assert "a\nb</textarea>" in authenticated_client.get(path).text
    authenticated_client.post(path, fields | {"group": "Web"})
    assert authenticated_client.get("/api" + path).json()["group"] == "Web"
    authenticated_client.post(path + "delete/")
    assert not Source.objects.exists()


def test_source_example_in_docs_is_valid(authenticated_client):
    manual = (Path(__file__).parents[2] / "docs/search-engines.md").read_text()
    upload_file(authenticated_client, re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1].encode())
    assert Source.objects.get().name == "SearXNG"
