from typing import Any

from sentinel.accounts.principal import Principal
from sentinel.core.hookspecs import PANELS, SITE_LINKS
from sentinel.core.navigation import Panel, SiteLink
from sentinel.crawls.models import Crawl
from sentinel.crawls.permissions import can_edit_crawl
from sentinel.operations.models import ShareLink


def _get_share_context(principal: Principal, crawl: Crawl) -> dict[str, Any]:
    if not can_edit_crawl(principal, crawl):
        return {"guest": True}
    return {"shared": ShareLink.objects.filter(crawl=crawl).exists()}


SITE_LINKS.register(SiteLink("Console", "console", 60, staff_only=True))
PANELS.register(Panel("crawl-actions", "operations/share_button.html", _get_share_context, order=60))
