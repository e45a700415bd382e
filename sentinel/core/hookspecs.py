"""Extension points of the page layout."""

from sentinel.core.hooks import Registry
from sentinel.core.navigation import Panel, SiteLink

SITE_LINKS = Registry[SiteLink]("navigation")
PANELS = Registry[Panel]("navigation")
