from typing import Any

from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response

from sentinel.accounts import services
from sentinel.accounts.principal import Principal
from sentinel.core.api import ResourceViewSet, StrictModelSerializer, reject_unknown_parameters, validate_body


class UserSerializer(StrictModelSerializer[User]):
    instance: User

    class Meta:
        model = User
        fields = ["id", "username", "email", "is_staff", "is_active", "last_login"]
        read_only_fields = ["username", "last_login"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        role = {name: attrs.get(name, getattr(self.instance, name)) for name in ("is_staff", "is_active")}
        services.validate_role(self.instance, **role)
        return attrs


class NewUserSerializer(StrictModelSerializer[User]):
    sign_in_link = serializers.URLField(read_only=True)

    class Meta:
        model = User
        fields = ["id", "username", "email", "is_staff", "sign_in_link"]

    def validate_username(self, username: str) -> str:
        return services.validate_new_username(username)


@extend_schema(tags=["users"])
class UserViewSet(ResourceViewSet):
    permission_classes = [IsAdminUser]
    lookup_url_kwarg = "user_id"

    @extend_schema(summary="List users", responses=UserSerializer(many=True))
    def list(self, request: Request) -> Response:
        reject_unknown_parameters(request)
        return Response(UserSerializer(User.objects.order_by("pk"), many=True).data)

    @extend_schema(summary="Add a user", request=NewUserSerializer, responses={201: NewUserSerializer})
    def create(self, request: Request) -> Response:
        user = User.objects.create_user(**validate_body(NewUserSerializer, request))
        link = services.create_invitation_url(Principal(request.user), user, request.build_absolute_uri("/"))
        return Response({**NewUserSerializer(user).data, "sign_in_link": link}, status=201)

    @extend_schema(summary="Change a user", request=UserSerializer, responses=UserSerializer)
    def partial_update(self, request: Request, user_id: int) -> Response:
        serializer = UserSerializer(get_object_or_404(User, pk=user_id), request.data, partial=True)
        serializer.is_valid(raise_exception=True)
        services.apply_user_change(serializer.save())
        return Response(serializer.data)
