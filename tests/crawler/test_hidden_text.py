import pytest

from crawler.parsing.protocol import ParseOptions, ParseRequest
from crawler.parsing.worker import parse_document


def count_matches(html):
    document = parse_document(
        ParseRequest("http://site.test/", "text/html", html.encode()), ParseOptions(keyword="refund")
    )
    return sum(detection.count for detection in document.detections if detection.topic == "match")


@pytest.mark.parametrize(
    "html",
    [
        "<p hidden>refund",
        "<div hidden><p hidden><b>refund</b></p>refund</div>",
        '<p style="color: red; DISPLAY : None !important">refund',
        '<p style="visibility:hidden">refund',
        "<template><p>refund</p></template>",
        "<dialog>refund</dialog>",
        "<style>.promo, #other { display: none }</style><p class=promo>refund",
        "<style>p { display: block }</style><p style='display:none'>refund",
    ],
)
def test_keyword_in_hidden_element_does_not_match(html):
    assert count_matches(f"<p>refund</p>{html}") == 1


@pytest.mark.parametrize(
    "html",
    [
        "<p hidden=until-found>refund",
        "<p aria-hidden=true>refund",
        "<dialog open>refund</dialog>",
        '<p style="display:none; display:block">refund',
        '<body style="display:none"><p>refund',
        "<style>@media print { p { display: none } }</style><p>refund",
        "<style media=print>p { display: none }</style><p>refund",
        "<noscript><style>p { display: none }</style></noscript><p>refund",
        "<style>p { display: none } @media (min-width: 40em) { p { display: block } }</style><p>refund",
        "<style>p { display: none } .active { display: block }</style><p class=active>refund",
        "<style>p::before { display: none } p:::x { display: none }</style><p>refund",
    ],
)
def test_keyword_in_displayed_element_matches(html):
    assert count_matches(html) == 1
