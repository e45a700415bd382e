from typing import Any

from drf_spectacular.openapi import AutoSchema

_ERROR_RESPONSE = {
    "description": "Client error. The message is in `detail`, or under the name of each invalid field.",
    "content": {"application/json": {"schema": {"type": "object", "properties": {"detail": {"type": "string"}}}}},
}


class ErrorResponseSchema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        if operation := super().get_operation(*args, **kwargs):
            operation["responses"]["4XX"] = _ERROR_RESPONSE
            for content in operation["responses"].get("200", {}).get("content", {}).values():
                # AutoSchema wraps the response of a viewset's `list` in an array, even if it describes a whole page.
                if "results" in (item_schema := content["schema"].get("items", {})).get("properties", {}):
                    content["schema"] = item_schema
        return operation
