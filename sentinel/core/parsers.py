"""The JSON parser of the API. It rejects values that Python can decode but cannot store or encode again."""

import re
import sys
from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

MAX_DEPTH = 32
_DEPTH_MESSAGE = f"The JSON body is nested more than {MAX_DEPTH} levels deep."
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class StrictJSONParser(JSONParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            data = super().parse(stream, media_type, parser_context)
        except RecursionError:
            raise ParseError(_DEPTH_MESSAGE) from None
        _validate_value(data, ())
        return data


def _validate_value(value: Any, path: tuple[str | int, ...]) -> None:
    """Raise ParseError if `value`, which is at `path` in the body, or any value inside it is not supported."""
    if len(path) > MAX_DEPTH:
        raise ParseError(_DEPTH_MESSAGE)
    if isinstance(value, dict):
        for key, item in value.items():
            _validate_value(key, path)
            _validate_value(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _validate_value(item, (*path, index))
    elif isinstance(value, str) and (match := _SURROGATE.search(value)):
        raise ParseError(f"{_format_path(path)} contains the lone surrogate U+{ord(match[0]):04X}.")
    elif isinstance(value, int | float) and abs(value) > sys.float_info.max:
        raise ParseError(f"{_format_path(path)} is a number outside the 64-bit floating-point range.")


def _format_path(path: tuple[str | int, ...]) -> str:
    return f"`{'.'.join(map(str, path))[:100]}`" if path else "The JSON body"
