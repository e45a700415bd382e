"""The identity on whose behalf a permission check or service runs."""

from dataclasses import dataclass
from typing import Any, TypeVar

from django.contrib.auth.models import AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet

_Model = TypeVar("_Model", bound=Model)


@dataclass(frozen=True)
class Principal:
    """A user, and the crawls that share links let them read. For a request, see crawls.permissions.get_principal."""

    user: User | AnonymousUser
    shared_crawl_ids: frozenset[int] = frozenset()

    @property
    def is_staff(self) -> bool:
        return self.user.is_staff

    def require_user(self) -> User:
        """Return `user`. Raise PermissionDenied if it is anonymous."""
        if not isinstance(self.user, User):
            raise PermissionDenied("This action requires a signed-in user.")
        return self.user

    def can_edit(self, instance: Any) -> bool:
        """Return whether `user` is staff or the `owner` of the model `instance`."""
        return self.is_staff or instance.owner_id == self.user.pk

    def filter_editable(self, queryset: QuerySet[_Model]) -> QuerySet[_Model]:
        """Return the rows of `queryset` for which `can_edit` is true."""
        if not self.user.is_authenticated:
            return queryset.none()
        return queryset if self.is_staff else queryset.filter(owner=self.user)
