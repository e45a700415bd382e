"""Extracts links, technologies and metadata from elements other than `<a>`."""

import re
from collections.abc import Callable

from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.parsing.beacons import classify_beacon
from crawler.parsing.css import extract_css_references
from crawler.parsing.links import LinkCollector
from crawler.parsing.srcset import parse_srcset
from crawler.records import (
    MEDIA_RESOURCE_TYPES,
    Detection,
    DetectionType,
    Document,
    LinkFlags,
    ResourceType,
    Technology,
)
from crawler.resource_types import detect_kind_from_url
from crawler.urls import HTTP_SCHEMES, get_origin

Attributes = dict[str, str | None]

_LOADED_RELS = {
    "stylesheet": ResourceType.STYLESHEET,
    "icon": ResourceType.IMAGE,
    "apple-touch-icon": ResourceType.IMAGE,
    "apple-touch-icon-precomposed": ResourceType.IMAGE,
    "mask-icon": ResourceType.IMAGE,
    "modulepreload": ResourceType.SCRIPT,
    "manifest": ResourceType.OTHER,
    "preload": None,
}
# These name a host, an endpoint for POST or an identifier: nothing that a visitor would open.
_UNVISITED_RELS = frozenset(
    {"preconnect", "dns-prefetch", "pingback", "webmention", "edituri", "profile", "hub", "micropub", "microsub"}
    | {"token_endpoint", "authorization_endpoint"}
)
_SOCIAL_MEDIA_TYPES = {
    **dict.fromkeys(("og:image", "og:image:url", "og:image:secure_url"), ResourceType.IMAGE),
    **dict.fromkeys(("twitter:image", "twitter:image:src"), ResourceType.IMAGE),
    **dict.fromkeys(("og:video", "og:video:url", "og:video:secure_url", "twitter:player:stream")),
    **dict.fromkeys(("og:audio", "og:audio:url", "og:audio:secure_url")),
}
_SOCIAL_LINKS = ("og:url", "og:see_also", "twitter:url", "twitter:player")
LAZY_BACKGROUNDS = ("data-bg", "data-background", "data-background-image")
_LAZY_SOURCES = frozenset({"data-src", "data-lazy-src", "data-lazy", "data-original", "data-poster", *LAZY_BACKGROUNDS})
_LAZY_ATTRIBUTES = _LAZY_SOURCES | {"data-srcset", "data-lazy-srcset"}
_SCRIPT_TYPE = re.compile(
    r"\s*($|module|(text|application)/(x-)?(java|ecma|j|live)script|(java|j)script)", re.IGNORECASE
)
_REFRESH = re.compile(r"\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?(.*)", re.IGNORECASE | re.DOTALL)
_FLASH_CLASS = "d27cdb6e-ae6d-11cf-96b8-444553540000"
_MEDIA_PARAMETERS = ("movie", "src", "url", "filename")
_TYPES_BY_PARENT = {"picture": ResourceType.IMAGE, "video": ResourceType.VIDEO, "audio": ResourceType.AUDIO}


class ElementExtractor:
    def __init__(self, document: Document, links: LinkCollector, robot_name: str) -> None:
        self.document, self.links = document, links
        self.robot_directives: list[str] = []
        self.inline_documents: list[str] = []
        self.unrendered_texts: list[str] = []  # searched for e-mail addresses
        self.scripts: list[str] = []
        self._robot_names = ("robots", robot_name or "robots")

    def add_embed(self, tag: str, href: str | None, resource_type: ResourceType | None = None) -> int | None:
        return self.links.add(href, tag, LinkFlags.EMBED, resource_type) if href else None

    def add_css_links(self, css: str, tag: str) -> None:
        for href, resource_type in extract_css_references(css):
            # Only Internet Explorer loaded .htc files, and not relative to the stylesheet.
            if not href.endswith(".htc"):
                self.add_embed(
                    tag, href, resource_type or detect_kind_from_url(href.partition("#")[0]) or ResourceType.IMAGE
                )

    def add_refresh_link(self, content: str) -> None:
        if (refresh := _REFRESH.match(content)) and (href := refresh[1].strip()):
            self.links.add(href[1:].partition(href[0])[0] if href[0] in "'\"" else href, "meta", LinkFlags.REFRESH)

    def add_lazy_sources(self, tag: str, attributes: Attributes) -> None:
        """Add the media in lazy-loading attributes. These also hold ids and templates, so require an extension."""
        if _LAZY_ATTRIBUTES.isdisjoint(attributes):
            return
        for name, value in attributes.items():
            if value and name in _LAZY_ATTRIBUTES and "{" not in value:
                for href in [value] if name in _LAZY_SOURCES else parse_srcset(value):
                    if (resource_type := detect_kind_from_url(href)) in MEDIA_RESOURCE_TYPES:
                        self.add_embed(tag, href, resource_type)
                    elif tag == "iframe" and href.startswith(("/", *HTTP_SCHEMES)):
                        self.links.add(href, tag, 0)  # A consent manager may keep it from loading.

    def _add_technology(self, technology: Technology) -> None:
        self.document.technologies |= technology.value

    def _add_srcset(self, tag: str, srcset: str | None) -> None:
        for href in parse_srcset(srcset or ""):
            self.add_embed(tag, href, ResourceType.IMAGE)

    def _handle_image(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        link_index = self.add_embed(tag, source := attributes.get("src"), ResourceType.IMAGE)
        self._add_srcset(tag, attributes.get("srcset"))
        self.add_lazy_sources(tag, attributes)
        beacon = None
        if link_index is not None and source:
            if not self.links.texts[link_index]:
                self.links.set_text(link_index, attributes.get("alt") or "")
            url = self.links.resolve(source.strip().partition("#")[0])
            if get_origin(url) != get_origin(self.links.url) and (beacon := classify_beacon(self.links.url, url, node)):
                detection = Detection(DetectionType.BEACON, url[: limits.URL_LENGTH], beacon)
                self.document.detections.append(detection)
        if "alt" not in attributes and beacon not in ("pixel", "pixel-query"):
            self.document.images_without_alt += 1

    def _handle_source(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        self.add_embed(tag, attributes.get("src"), _TYPES_BY_PARENT.get(node.parent.tag or "") if node.parent else None)
        self._add_srcset(tag, attributes.get("srcset"))
        self.add_lazy_sources(tag, attributes)

    def _handle_media(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        self.add_embed(
            tag,
            attributes.get("src"),
            {"video": ResourceType.VIDEO, "track": ResourceType.OTHER}.get(tag, ResourceType.AUDIO),
        )
        self.add_embed(tag, attributes.get("poster"), ResourceType.IMAGE)
        self.add_lazy_sources(tag, attributes)

    def _handle_link(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        rels = (attributes.get("rel") or "").lower().split()
        self._add_srcset(tag, attributes.get("imagesrcset"))
        if not (href := attributes.get("href")):
            return
        if loaded := [rel for rel in rels if rel in _LOADED_RELS]:
            self.add_embed(tag, href, _LOADED_RELS[loaded[0]])
        elif not any(rel in _UNVISITED_RELS or rel.startswith(("schema.", "openid")) for rel in rels):
            self.links.add(href, tag, 0)
        if "canonical" in rels and not self.document.canonical:
            self.document.canonical = self.links.resolve(href.strip().partition("#")[0])[: limits.URL_LENGTH]

    def _handle_meta(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        name = (attributes.get("name") or attributes.get("property") or "").strip().lower()
        content = attributes.get("content") or ""
        if name in self._robot_names:
            self.robot_directives.append(content)
        elif name == "description":
            self.document.description = " ".join(content.split())[: limits.TITLE_LENGTH]
        elif (social_name := (attributes.get("property") or name).strip().lower()) in _SOCIAL_MEDIA_TYPES:
            self.add_embed(tag, content, _SOCIAL_MEDIA_TYPES[social_name])
        elif social_name in _SOCIAL_LINKS:
            self.links.add(content, tag, 0)
        elif (attributes.get("http-equiv") or "").strip().lower() == "refresh":
            self.add_refresh_link(content)

    def _handle_script(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        language = attributes.get("type") or attributes.get("language") or ""
        self.scripts.append(node.text())
        self.unrendered_texts += [value for value in attributes.values() if value and "@" in value]
        if "vbs" in language.lower():
            self._add_technology(Technology.VBSCRIPT)
        elif _SCRIPT_TYPE.match(language):
            self._add_technology(Technology.JAVASCRIPT)
        self.add_embed(
            tag, attributes.get("src") or attributes.get("href") or attributes.get("xlink:href"), ResourceType.SCRIPT
        )

    def _handle_style(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        self.add_css_links(node.text(), tag)

    def _handle_frame(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        self._add_technology(Technology.FRAME)
        self.add_lazy_sources(tag, attributes)
        if inline := attributes.get("srcdoc"):
            self.inline_documents.append(inline)
        else:
            self.add_embed(tag, attributes.get("src"))

    def _handle_plugin(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        href = attributes.get("data") or attributes.get("src") or ""
        media_type, class_id = ((attributes.get(name) or "").strip().lower() for name in ("type", "classid"))
        is_flash = (
            "shockwave-flash" in media_type
            or _FLASH_CLASS in class_id
            or detect_kind_from_url(href) is ResourceType.FLASH
        )
        self.add_embed(tag, href, ResourceType.FLASH if is_flash else None)
        if is_flash:
            self._add_technology(Technology.FLASH)
        if "java-applet" in media_type or class_id.startswith("java:"):
            self._add_technology(Technology.APPLET)
        if class_id.startswith("clsid:"):
            self._add_technology(Technology.ACTIVEX)
            self.document.detections.append(Detection(DetectionType.ACTIVEX, class_id[6:106].strip("{} ").upper()))

    def _handle_param(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        href = attributes.get("value") or ""
        if (attributes.get("name") or "").lower() in _MEDIA_PARAMETERS and (
            resource_type := detect_kind_from_url(href)
        ):
            self.add_embed(tag, href, resource_type)
            if resource_type is ResourceType.FLASH:
                self._add_technology(Technology.FLASH)

    def _handle_applet(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        self._add_technology(Technology.APPLET)

    def _handle_form(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        self._add_technology(Technology.FORM)
        if (action := (attributes.get("action") or "").strip()).lower().startswith("mailto:"):
            self.links.add(action, tag, 0)

    def _handle_input(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        self.document.has_form_controls = True
        input_type = (attributes.get("type") or "").lower()
        if input_type == "image":
            self.add_embed(tag, attributes.get("src"), ResourceType.IMAGE)
        elif input_type == "password":
            self.document.has_password_input = True

    def _handle_svg_image(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        self.add_embed(tag, attributes.get("href") or attributes.get("xlink:href"), ResourceType.IMAGE)

    def _handle_quotation(self, tag: str, attributes: Attributes, node: LexborNode) -> None:
        # Authors also put names here, which would resolve to broken relative links.
        if (href := (attributes.get("cite") or "").strip()) and " " not in href and ("/" in href or "." in href):
            self.links.add(href, tag, 0)


ELEMENT_HANDLERS: dict[str, Callable[[ElementExtractor, str, Attributes, LexborNode], None]] = {
    tag: handler
    for tags, handler in {
        "img": ElementExtractor._handle_image,
        "source": ElementExtractor._handle_source,
        "video audio track bgsound": ElementExtractor._handle_media,
        "link": ElementExtractor._handle_link,
        "meta": ElementExtractor._handle_meta,
        "script": ElementExtractor._handle_script,
        "style": ElementExtractor._handle_style,
        "iframe frame": ElementExtractor._handle_frame,
        "object embed": ElementExtractor._handle_plugin,
        "param": ElementExtractor._handle_param,
        "applet": ElementExtractor._handle_applet,
        "form": ElementExtractor._handle_form,
        "input": ElementExtractor._handle_input,
        "image use feImage": ElementExtractor._handle_svg_image,
        "blockquote q ins del": ElementExtractor._handle_quotation,
    }.items()
    for tag in tags.split()
}
