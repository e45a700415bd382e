"""Names the software that a site runs on, from its start page."""

import re
from html import unescape

from crawler.http.response import Response
from crawler.text import sanitize_text

_MAX_BODY_BYTES = 256 * 1024
_MAX_NAME_LENGTH = 60
_META_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<meta\s[^<>]*+>", re.IGNORECASE | re.DOTALL)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""")
_DESCRIPTION = re.compile(r"\s+[-–—(|]|[,;]|\s+https?:")  # as in "Drupal 10 (https://www.drupal.org)"
# Plugins and themes add generator tags of their own, so a tag with one of these names takes precedence.
_KNOWN_GENERATOR = re.compile(
    r"(?:WordPress|MediaWiki|DokuWiki|Drupal|Joomla|TYPO3|Ghost|Discourse|Hugo|Jekyll|mkdocs|Docusaurus)\b", re.I
)
_HEADERS = (
    ("X-Drupal-Cache", "", "Drupal"),
    ("X-Drupal-Dynamic-Cache", "", "Drupal"),
    ("Link", "https://api.w.org/", "WordPress"),
    ("X-ShopId", "", "Shopify"),
    ("Powered-By", "Shopify", "Shopify"),
    ("Powered-By", "PrestaShop", "PrestaShop"),
    ("X-Wix-Request-Id", "", "Wix"),
    ("Server", "Squarespace", "Squarespace"),
    ("X-Discourse-Route", "", "Discourse"),
    ("X-Magento-Tags", "", "Magento"),
    ("X-Powered-By", "Craft CMS", "Craft CMS"),
    ("X-Powered-By", "Next.js", "Next.js"),
    ("Set-Cookie", "phpbb3_", "phpBB"),
    ("Set-Cookie", "OCSESSID=", "OpenCart"),
    ("Set-Cookie", "flarum_session=", "Flarum"),
    ("Set-Cookie", "MoodleSession", "Moodle"),
)
# Only scripts and stylesheets count. Any site may link to a blog or show one of its images.
_ASSET_URL = re.compile(r"""<(?:script|link)\s[^<>]*?(?:src|href)=["']?([^"'\s<>]++)""", re.IGNORECASE)
_ASSET_PATHS = (
    ("/wp-includes/", "WordPress"),
    ("/wp-content/themes/", "WordPress"),
    ("/load.php?lang=", "MediaWiki"),
    ("/lib/exe/css.php", "DokuWiki"),
    ("/pub/skins/pmwiki", "PmWiki"),
    ("/moin_static", "MoinMoin"),
    ("/chrome/common/css/trac.css", "Trac"),
    ("/core/misc/drupal.js", "Drupal"),
    ("/media/system/js/core", "Joomla"),
    ("/typo3temp/", "TYPO3"),
    ("/styles/prosilver/", "phpBB"),
    ("catalog/view/theme/", "OpenCart"),
    ("/static/oscar/", "Oscar"),
    ("/machina.board_theme", "Machina"),
    ("_static/documentation_options.js", "Sphinx"),
    ("/_next/static/", "Next.js"),
    ("/_nuxt/", "Nuxt"),
)


def detect_platform(response: Response) -> str:
    """Return the name of the software that produced the HTML `response`, or "". The name may be the site's own text."""
    html = response.body[:_MAX_BODY_BYTES].decode(errors="replace")
    generators = [
        name for value in [*_find_generators(html), response.get_header("X-Generator")] if (name := _clean_name(value))
    ]
    names = [*filter(_KNOWN_GENERATOR.match, generators), *_match_headers(response), *_match_assets(html), *generators]
    # A generator tag that agrees with the other evidence also has the version.
    return next((name for name in generators if name.startswith(names[0])), names[0]) if names else ""


def _find_generators(html: str) -> list[str]:
    tags = (
        {name.lower(): "".join(values) for name, *values in _ATTRIBUTE.findall(tag)}
        for tag in _META_TAG.findall(html)
        if not tag.startswith("<!")
    )
    return [unescape(tag.get("content", "")) for tag in tags if tag.get("name", "").lower() == "generator"]


def _clean_name(generator: str) -> str:
    return sanitize_text(_DESCRIPTION.split(" ".join(generator.split()), maxsplit=1)[0])[:_MAX_NAME_LENGTH]


def _match_headers(response: Response) -> list[str]:
    return [
        name for header, marker, name in _HEADERS if any(marker in value for value in response.headers.get_list(header))
    ]


def _match_assets(html: str) -> list[str]:
    urls = " ".join(_ASSET_URL.findall(html))
    return [name for marker, name in _ASSET_PATHS if marker in urls]
