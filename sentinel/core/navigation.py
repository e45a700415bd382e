"""The links and panels that an app's `navigation.py` registers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SiteLink:
    """A link in the top bar, for authenticated users."""

    label: str
    route: str
    order: int = 50
    staff_only: bool = False
    in_user_menu: bool = False  # otherwise shown in the bar itself


@dataclass(frozen=True)
class CrawlLink:
    """A link in a crawl's navigation: a tab if `group` is empty, otherwise an item of the "More" menu."""

    label: str
    href: str
    group: str = ""
    order: int = 50
    count: int | None = None
    severity: str = ""  # "bad" or "warn"; applies if `count` is positive


GROUPS = ("Links", "Content", "Crawl", "Changes", "Privacy", "Visitors")  # Other groups sort last.


@dataclass(frozen=True)
class Panel:
    """A template shown wherever a page has `{% slot "name" subject %}`, unless `context` returns None."""

    slot: str
    template: str
    # Takes the Principal and the subject.
    context: Callable[[Any, Any], dict[str, Any] | None] = lambda principal, subject: {}
    order: int = 50
