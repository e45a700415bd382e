"""Every GET operation: responses match the schema, and invalid values cause no server error."""

import json

import pytest
from jsonschema import Draft4Validator, FormatChecker

from tests.operations.test_every_route import PARAMETER, crawl, create_client_for, routes  # noqa: F401

INVALID_VALUES = ("\0", "a\0b", "9" * 30, "9" * 5000, "-1", "²", "nan", "%_\\'\"")


@pytest.fixture
def client(crawl):  # noqa: F811
    crawl.owner.is_staff = True
    crawl.owner.save()
    client = create_client_for(crawl.owner)
    client.raise_request_exception = False
    return client


@pytest.fixture
def schema(client):
    return convert_to_json_schema(client.get("/api/schema/").json())


@pytest.fixture
def operations(schema, routes):  # noqa: F811
    described = {route.path: schema["paths"].get("/" + PARAMETER.sub(r"{\1}", route.pattern), {}) for route in routes}
    return {path: methods["get"] for path, methods in described.items() if "get" in methods}


def convert_to_json_schema(part):
    if isinstance(part, list):
        return [convert_to_json_schema(item) for item in part]
    if not isinstance(part, dict):
        return part
    converted = {key: convert_to_json_schema(value) for key, value in part.items()}
    return {"anyOf": [converted, {"type": "null"}]} if part.get("nullable") is True else converted


def test_get_responses_match_schema(client, schema, operations):
    assert len(operations) > 80
    errors = []
    for path, operation in operations.items():
        response = client.get(path, {"q": "secret"})
        media_type = response["Content-Type"].partition(";")[0]
        described = operation["responses"].get(str(response.status_code)) or operation["responses"].get("4XX", {})
        content = described.get("content", {})
        if media_type not in content:
            errors.append((path, response.status_code, media_type))
        elif media_type == "application/json":
            validator = Draft4Validator(
                content[media_type]["schema"] | {"components": schema["components"]},
                format_checker=FormatChecker(["email"]),
            )
            result = json.loads(response.getvalue())
            errors += [(path, error.json_path, error.message) for error in validator.iter_errors(result)]
    assert not errors, "\n".join(map(str, errors))


def test_invalid_parameters_cause_no_server_error(client, operations):
    failed, tried = [], set()
    for path, operation in operations.items():
        names = [item["name"] for item in operation.get("parameters", []) if item["in"] == "query"]
        # Every list reads these with the same code.
        for name in set(names) - (tried & {"format", "page", "page_size", "sort"}):
            responses = {value: client.get(path, {"q": "secret", name: value}) for value in INVALID_VALUES}
            failed += [(path, name, value[:9]) for value, result in responses.items() if result.status_code >= 500]
        tried.update(names)
    assert failed == []


def test_oversized_id_returns_404(client, routes):  # noqa: F811
    failed = []
    for route in routes:
        parts = route.path.split("/")
        for index, pattern in enumerate(route.pattern.split("/"), 1):
            if pattern.startswith("<int:"):
                path = "/".join([*parts[:index], "9" * 30 + pattern.partition(">")[2], *parts[index + 1 :]])
                failed += [path] * (client.get(path).status_code not in (404, 405))
    assert failed == []


def test_unknown_endpoint_returns_json_error(authenticated_client):
    assert "no such endpoint" in authenticated_client.get("/api/crawls/first/").json()["detail"]
    assert "Page not found" in authenticated_client.get("/crawls/first/").text
