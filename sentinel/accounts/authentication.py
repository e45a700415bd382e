from django.contrib.auth.models import User
from django.utils import timezone
from rest_framework import authentication, exceptions

from sentinel.accounts.models import ApiToken


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        if (token := ApiToken.find(key)) is None:
            raise exceptions.AuthenticationFailed("The API token is invalid or revoked.")
        if token.used_on != (today := timezone.localdate()):  # Daily resolution avoids a write per request.
            ApiToken.objects.filter(pk=token.pk).update(used_on=today)
        return token.user, token
