from django import template

from crawler.survey.page_features import PAGE_FEATURES
from sentinel.privacy.census.formatting import format_lifetime

register = template.Library()
register.filter("lifetime", format_lifetime)
register.filter("trait_label", lambda trait: PAGE_FEATURES[trait])
