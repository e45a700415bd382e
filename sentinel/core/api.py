"""Building blocks of the REST API."""

import math
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from django.db import models
from django.urls import URLPattern, URLResolver
from rest_framework import serializers
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import Route, SimpleRouter
from rest_framework.views import APIView, exception_handler
from rest_framework.viewsets import ViewSet

from crawler.exceptions import InvalidOptionsError
from sentinel.core.exceptions import InvalidInputError

_Model = TypeVar("_Model", bound=models.Model)
_CSRF_FIELD = "csrfmiddlewaretoken"


class FileView(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Force negotiation, so that a client that accepts only the file's media type does not get a 406."""
        return super().perform_content_negotiation(request, force=True)


# The base classes have no docstrings, as the OpenAPI schema would show them for every subclass.
class ResourceViewSet(ViewSet):
    lookup_value_converter = "int"  # A subclass names the id with `lookup_url_kwarg`.


class _ResourceRouter(SimpleRouter):
    """Also routes a POST to a resource's own URL to the viewset's `apply_action`, if it has one."""

    routes = [
        route._replace(mapping=route.mapping | {"post": "apply_action"})
        if isinstance(route, Route) and route.detail
        else route
        for route in SimpleRouter.routes
    ]


def build_resource_routes(path: str, viewset: type[ResourceViewSet], basename: str) -> list[URLPattern | URLResolver]:
    """Return the routes of `viewset` under /api/`path`/, named api-`basename`-list, api-`basename`-detail and so on."""
    router = _ResourceRouter(use_regex_path=False)
    router.register(f"api/{path}", viewset, f"api-{basename}")
    return list(router.urls)


class FiniteFloatField(serializers.FloatField):
    """Rejects the strings "nan" and "inf". NaN would pass every range check."""

    def to_internal_value(self, data: Any) -> float:
        if not math.isfinite(value := super().to_internal_value(data)):
            self.fail("invalid")
        return value


class StrictSerializer(serializers.Serializer[Any]):
    def to_internal_value(self, data: Any) -> Any:
        self.validate_field_names(data)
        return super().to_internal_value(data)

    def validate_field_names(self, data: Any) -> None:
        """Raise an error unless `data` is an object whose keys are all fields. Read-only fields are accepted."""
        if not isinstance(data, Mapping):
            raise ParseError("The request body must be a JSON object.")
        if unknown_names := [name for name in data if name not in self.fields and name != _CSRF_FIELD]:
            raise ValidationError({name: ["Unknown field."] for name in unknown_names})


class StrictModelSerializer(StrictSerializer, serializers.ModelSerializer[_Model]):
    serializer_field_mapping = {
        **serializers.ModelSerializer.serializer_field_mapping,
        models.FloatField: FiniteFloatField,
    }


def validate_body(
    serializer_class: type[serializers.Serializer[Any]], request: Request, **kwargs: Any
) -> dict[str, Any]:
    """Return the validated body of `request`, or raise ValidationError. `kwargs` are passed to `serializer_class`."""
    serializer = serializer_class(data=request.data, context={"request": request}, **kwargs)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def reject_unknown_parameters(request: Request, valid_names: Collection[str] = ()) -> None:
    """Raise ParseError for a query parameter outside `valid_names`. An ignored filter would return unfiltered rows."""
    for name in request.query_params:
        if name not in valid_names:
            hint = f"Valid parameters: {', '.join(valid_names)}." if valid_names else "This list has no parameters."
            raise ParseError(f"Unknown query parameter {name[:100]!r}. {hint}")


def handle_api_exception(exception: Exception, context: dict[str, Any]) -> Response | None:
    """Convert the input errors of services to responses with status 400."""
    if isinstance(exception, InvalidOptionsError):
        exception = ValidationError({name: [message] for name, message in exception.option_errors.items()})
    elif isinstance(exception, InvalidInputError):
        exception = ParseError(str(exception))
    return exception_handler(exception, context)
