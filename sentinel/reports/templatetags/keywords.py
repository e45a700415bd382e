from django import template
from django.utils.html import format_html, format_html_join

from crawler.query import Passage, evaluate_query, parse_query
from crawler.query.nodes import get_positive_terms
from crawler.query.snippets import mark_title
from sentinel.crawls.templatetags.ui import sanitize_text

register = template.Library()


@register.filter("highlight")
def highlight_keyword(snippet: str, keyword: str) -> str:
    """Wrap each term of `keyword` in `snippet` in <mark>.

    Terms are matched separately, because a snippet need not match the whole query. The snippet is passed as the title,
    so that `title:` terms also match.
    """
    passage = Passage("", sanitize_text(snippet), "")
    spans = sorted(
        span for term in get_positive_terms(parse_query(keyword)) for span in evaluate_query(term, passage) or ()
    )
    segments = mark_title(passage, spans).segments
    return format_html_join(
        "", "{}", ((format_html("<mark>{}</mark>", text) if is_match else text,) for text, is_match in segments)
    )
