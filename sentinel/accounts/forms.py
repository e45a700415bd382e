from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from sentinel.accounts import services, throttling

THROTTLED = "throttled"


def _count_attempt(request: HttpRequest, username: str) -> None:
    if not throttling.allow_attempt(request, username):
        minutes = throttling.WINDOW.seconds // 60
        raise ValidationError(f"Too many attempts. Try again in {minutes} minutes.", code=THROTTLED)


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "Wrong username or password."}

    def clean_username(self) -> str:
        raw_username: str = self.cleaned_data["username"]
        return user.username if (user := services.find_user(raw_username)) else raw_username

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request is not None
        username = self.cleaned_data["username"]
        _count_attempt(self.request, username)
        cleaned_data = super().clean()
        throttling.reset_attempts(self.request, username)
        return cleaned_data


class InitialPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    """Sets a password without the old one, for a user who has none or has just used a sign-in link."""

    def __init__(self, user: Any, data: Any) -> None:
        super().__init__(user, data)
        self.fields["new_password1"].help_text = "At least 10 characters, and not a common password."
        self.fields["new_password2"].label, self.fields["new_password2"].help_text = "New password confirmation", ""


class PasswordForm(InitialPasswordForm, PasswordChangeForm):
    def __init__(self, request: HttpRequest, data: Any) -> None:
        super().__init__(request.user, data)
        self.request = request

    def clean_old_password(self) -> str:
        _count_attempt(self.request, self.user.get_username())
        password = super().clean_old_password()
        throttling.reset_attempts(self.request, self.user.get_username())
        return password


class TokenForm(forms.Form):
    name = forms.CharField(label="Token name", max_length=100)


class NewUserForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username", "email", "is_staff"]
        labels = {"username": "Username", "email": "E-mail address (optional)", "is_staff": "Staff"}
        help_texts = {
            "username": "Letters, digits and @ . + - _",
            "is_staff": "Can see all crawls, crawl private addresses, use the console and manage users.",
        }

    def clean_username(self) -> str:
        return services.validate_new_username(self.cleaned_data["username"])

    def save(self, commit: bool = True) -> User:
        self.instance.set_unusable_password()
        user: User = super().save(commit)
        return user


class UserForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta(NewUserForm.Meta):
        fields = ["email", "is_staff", "is_active"]
        labels = {**NewUserForm.Meta.labels, "is_active": "May sign in"}
        help_texts = {
            **NewUserForm.Meta.help_texts,
            "is_active": "Turning this off revokes their tokens and pauses their crawls. Their data is kept.",
        }

    def clean(self) -> None:
        data = self.cleaned_data
        services.validate_role(self.instance, is_staff=data["is_staff"], is_active=data["is_active"])

    def save(self, commit: bool = True) -> User:
        user: User = super().save(commit)
        services.apply_user_change(user)
        return user
