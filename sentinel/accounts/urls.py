from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LogoutView
from django.urls import path

from sentinel.accounts import api
from sentinel.accounts.views import account, login, users
from sentinel.core.api import build_resource_routes

urlpatterns = [
    path("sign-in/", login.SignInView.as_view(), name="sign-in"),
    path("sign-in/<key>/", login.follow_link, name="sign-in-link"),
    path("sign-out/", login_not_required(LogoutView.as_view(next_page="sign-in")), name="sign-out"),
    path("account/", account.show_account, name="account"),
    path("account/tokens/", account.add_token, name="add-token"),
    path("account/tokens/<int:token_id>/revoke/", account.revoke_token, name="revoke-token"),
    path("users/", users.list_users, name="users"),
    path("users/<int:user_id>/", users.edit_user, name="user"),
    path("users/<int:user_id>/link/", users.invite_user, name="invite-user"),
    *build_resource_routes("users", api.UserViewSet, "user"),
]
