from sentinel.core.hookspecs import PANELS
from sentinel.core.navigation import Panel
from sentinel.demo.hosts import GARDEN

PANELS.register(
    Panel("start", "demo/button.html"),
    Panel("overview-notices", "demo/notice.html", lambda principal, crawl: {} if crawl.site == GARDEN else None),
)
