"""Decides whether another site's page may get its anchors from a script, so that none can be called missing."""

import re

from selectolax.lexbor import LexborHTMLParser

_ANCHOR_CODE = re.compile(r"\.hash\b|hashchange|\.id\s*=[^=]|[\"']id[\"']\s*,|innerHTML|insertAdjacent|document\.write")
_APP_SELECTOR = (
    "#root,#app,#__next,#__nuxt,#___gatsby,#swagger-ui,redoc,react-app,app-root,[data-reactroot],turbo-frame"
)
_SECTION_SELECTOR = ":is(h2,h3,h4,section,dt)[id],:is(h2,h3,h4) > [id],a[name]"
_MIN_SECTION_COUNT = 3


def may_script_anchors(tree: LexborHTMLParser, scripts: list[str]) -> bool:
    """`scripts` has the inline text of each script. A page whose markup names its sections is trusted despite them."""
    if not scripts:
        return False
    if any(map(_ANCHOR_CODE.search, scripts)) or tree.css_first(_APP_SELECTOR):
        return True
    return len(tree.css(_SECTION_SELECTOR)) < _MIN_SECTION_COUNT
