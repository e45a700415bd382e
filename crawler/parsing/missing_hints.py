"""What markup and wording say about wiki pages that have not been created."""

from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser

from crawler.parsing.source_scan import compile_search
from crawler.records import MissingEvidence

# DokuWiki, MoinMoin, PmWiki, JSPWiki, Tiki, TiddlyWiki, Foswiki, TWiki and MediaWiki skins.
_CONCLUSIVE_CLASSES = frozenset(
    {"wikilink2", "nonexistent", "createlinktext", "createpage", "wikinew", "tc-tiddlylink-missing"}
    | {"foswikinewlink", "twikinewlink", "redlink", "wikilink-missing", "missingpage"}
)
# MediaWiki, Redmine, Trac, Gollum and others. A shop also has `new` links, so the target must confirm these.
_AMBIGUOUS_CLASSES = frozenset(
    {"new", "newpage", "missing", "absent", "wanted", "createlink", "create", "notfound", "not-found", "nonexisting"}
    | {"is-invalid-page", "unresolved", "is-unresolved", "broken"}
)
_PHRASES = (
    *("not exist", "n't exist", "n’t exist", "not yet exist", "not been created", "not yet been created"),
    *("existiert noch nicht", "existiert nicht", "gibt es noch nicht", "noch nicht vorhanden", "existe pas"),
    *("no existe", "não existe", "non esiste", "bestaat nog niet", "bestaat niet", "nie istnieje", "neexistuje"),
    *("finns inte", "findes ikke", "finnes ikke", "ei ole vielä", "nem létezik", "mevcut değil"),
    *("не существует", "не існує", "存在しません", "不存在", "존재하지 않"),
)
_has_notice_phrase = compile_search("|".join(_PHRASES))
_MAX_NOTICE_WORDS = 400  # with the template's text
_DOKUWIKI_NOTICE = ".dokuwiki.mode_show.notFound"
_mentions_notice_class = compile_search("notFound")


@lru_cache(maxsize=4096)
def classify_link_classes(classes: str) -> MissingEvidence:
    """Return the evidence in a link's `classes` that its target has not been created."""
    names = classes.lower().split()
    if not _CONCLUSIVE_CLASSES.isdisjoint(names):
        return MissingEvidence.CONCLUSIVE
    return MissingEvidence.NONE if _AMBIGUOUS_CLASSES.isdisjoint(names) else MissingEvidence.AMBIGUOUS


def classify_page_notice(source: bytes, tree: LexborHTMLParser, text: bytes, word_count: int) -> MissingEvidence:
    """Return the evidence that a page is a notice for a page that has not been created. `text` is in UTF-8."""
    if _mentions_notice_class(source) and tree.css_first(_DOKUWIKI_NOTICE):
        return MissingEvidence.CONCLUSIVE
    has_phrase = word_count <= _MAX_NOTICE_WORDS and _has_notice_phrase(text)
    return MissingEvidence.AMBIGUOUS if has_phrase else MissingEvidence.NONE
