from sentinel.core.hookspecs import SITE_LINKS
from sentinel.core.navigation import SiteLink

SITE_LINKS.register(
    SiteLink("Password and tokens", "account", 10, in_user_menu=True),
    SiteLink("Users", "users", 20, staff_only=True, in_user_menu=True),
)
