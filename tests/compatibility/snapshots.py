"""Reads a running installation through its documented interfaces only, so that the same code reads any release."""

import json
import re

from tests.support.cli import wait_until

# Messages and labels may be reworded, and these counters and times change when derived tables are rebuilt.
VOLATILE_KEYS = {"reason", "why", "detail", "message", "advice", "next", "previous", "revision", "speed", "seconds"}


def get_json(api, path):
    """Return the body of GET `path`, after any background job that prepares it has ended."""

    def get_ready_response():
        status, text = api.send("GET", path)
        return status != 202 and (status, text)

    status, text = wait_until(get_ready_response)
    assert status == 200, f"GET {path} responded {status}: {text[:300]}"
    return remove_volatile_keys(json.loads(text))


def remove_volatile_keys(value):
    if isinstance(value, dict):
        return {key: remove_volatile_keys(item) for key, item in value.items() if key not in VOLATILE_KEYS}
    return [remove_volatile_keys(item) for item in value] if isinstance(value, list) else value


def find_differences(expected, actual, path=""):
    """Return each value of `expected` that `actual` lacks or changes. `actual` may have further keys."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        pairs = [(key, value, actual.get(key, "<absent>")) for key, value in expected.items()]
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        pairs = list(zip(range(len(expected)), expected, actual, strict=True))
    else:
        return [] if expected == actual else [f"{path}: expected {expected!r}, got {actual!r}"]
    return [line for key, old, new in pairs for line in find_differences(old, new, f"{path} {key}")]


def list_interface_names(cli, schema):
    """Return one line for each command flag, API operation, query parameter and request or response field."""
    commands = re.findall(r"^  (\w+) ", cli.run("--help").stdout, re.MULTILINE)
    usages = {command: cli.run(command, "--help").stdout.partition("\n\n")[0] for command in commands}
    names = {f"sentinel {name} {flag}" for name in usages for flag in re.findall(r"--?[a-z][a-z-]*", usages[name])}
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            prefix = f"{method.upper()} {path}"
            names |= {prefix, *(f"{prefix} ?{parameter['name']}" for parameter in operation.get("parameters", []))}
            responses = [body for status, body in operation["responses"].items() if status.startswith("2")]
            for direction, bodies in ("<", [operation.get("requestBody", {})]), (">", responses):
                contents = (content for body in bodies for content in body.get("content", {}).values())
                fields = (name for content in contents for name in _iter_field_names(content["schema"], schema))
                names |= {f"{prefix} {direction} {field}" for field in fields}
    return sorted(names)


def _iter_field_names(node, schema):
    if "$ref" in node:
        node = schema["components"]["schemas"][node["$ref"].rpartition("/")[2]]
    for child in [*node.get("allOf", []), *node.get("oneOf", []), *filter(None, [node.get("items")])]:
        yield from _iter_field_names(child, schema)
    for name, child in node.get("properties", {}).items():
        yield name
        yield from (f"{name}.{nested}" for nested in _iter_field_names(child, schema))
