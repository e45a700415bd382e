"""Meta-search forms."""

from copy import copy
from typing import Any

from django import forms

from crawler.exceptions import InvalidOptionsError
from crawler.urls import redact_login
from sentinel.accounts.principal import Principal
from sentinel.crawls.models import Crawl
from sentinel.crawls.permissions import get_visible_crawls
from sentinel.search.metasearch import services
from sentinel.search.metasearch.source_schema import OPERATORS, SourceDefinition
from sentinel.search.metasearch.sources import get_definition, get_user_sources
from sentinel.search.models import MetaSearch


def _make_text_field(label: str, help_text: str = "", **attributes: Any) -> forms.CharField:
    widget = (forms.Textarea if "rows" in attributes else forms.TextInput)(attributes)
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


class SourceForm(forms.Form):
    name = _make_text_field("Name")
    group = _make_text_field("Group", "Sources in a group are queried together.", list="groups")
    url = _make_text_field(
        "URL",
        "Use {query} for the search terms, and {page} if result pages are numbered.",
        placeholder="https://example.com/search?q={query}",
    )
    method = forms.ChoiceField(choices=[("GET", "GET"), ("POST", "POST")], required=False)
    body = _make_text_field("Body", "For POST, such as q={query}&lang=en.")
    operators = forms.MultipleChoiceField(
        label="Supported operators",
        choices=list(OPERATORS.items()),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    more_urls = _make_text_field(
        "“More results” links, by URL", "Part of the URL, such as &start=. One per line.", rows=2
    )
    more_texts = _make_text_field(
        "“More results” links, by text", "The whole text, such as Next. * is a wildcard.", rows=2
    )
    discard_urls = _make_text_field(
        "Links to discard, by URL", "Such as /preferences. All other links are results.", rows=2
    )
    discard_texts = _make_text_field("Links to discard, by text", "Such as Cached or Sponsored*.", rows=2)

    @classmethod
    def from_definition(cls, definition: SourceDefinition) -> "SourceForm":
        values = definition.to_dict()
        lines = {name: "\n".join(value) for name, value in values.items() if name.endswith(("_urls", "_texts"))}
        return cls(initial=values | lines)

    def clean(self) -> None:
        try:
            self.definition = SourceDefinition.parse(self.cleaned_data)
        except InvalidOptionsError as error:
            self.add_option_errors(error)

    def add_option_errors(self, error: InvalidOptionsError) -> None:
        if "url" in error.option_errors:
            self.data = copy(self.data)
            self.data["url"] = redact_login(self.cleaned_data.get("url", ""))  # type: ignore[index]
        for name, message in error.option_errors.items():
            self.add_error(name, message)


class SourceTestForm(forms.Form):
    """The parameters of a source test, shown next to SourceForm."""

    query = forms.CharField(label="Test query", validators=[services.validate_query])
    crawl: "forms.ModelChoiceField[Crawl]" = forms.ModelChoiceField(
        None,
        label="Use settings from",
        help_text="Applies the crawl's request rate and allowed private networks.",
        required=False,
        empty_label="No crawl",
    )

    use_required_attribute = False  # Saving a source needs no query.

    def __init__(self, owner: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.principal = Principal(owner)
        field: Any = self.fields["crawl"]
        field.queryset = get_visible_crawls(self.principal)
        field.label_from_instance = lambda crawl: f"{crawl} (crawl {crawl.pk})"


class MetaSearchForm(SourceTestForm):
    sources = forms.ChoiceField(label="Sources", initial="all")
    result_pages = forms.IntegerField(
        label="Result pages per source",
        min_value=1,
        max_value=services.MAX_RESULT_PAGES,
        initial=services.DEFAULT_RESULT_PAGES,
    )
    fetch = forms.IntegerField(
        label="Results to fetch",
        help_text="Fetching applies your full query, but appears in those sites' logs. 0 disables it.",
        min_value=0,
        max_value=services.MAX_FETCH_COUNT,
        initial=services.DEFAULT_FETCH_COUNT,
    )
    field_order = ["query", "sources", "crawl"]

    def __init__(self, owner: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(owner, *args, **kwargs)
        self.definitions = list(map(get_definition, get_user_sources(owner)))
        groups = sorted({definition.group for definition in self.definitions if definition.group})
        field: Any = self.fields["sources"]
        field.choices = [
            ("all", "All my sources"),
            *([("Groups", [(f"group:{group}", group) for group in groups])] if groups else []),
            ("Sources", [(f"source:{definition.name}", definition.name) for definition in self.definitions]),
        ]
        field.error_messages["invalid_choice"] = services.UNKNOWN_SELECTION_MESSAGE
        self.fields["query"].label = "Query"
        self.fields["crawl"].label = "For the crawl"
        self.fields["crawl"].help_text = "Unlinked pages of its site are added to its orphans."

    def clean_sources(self) -> list[SourceDefinition]:
        return services.select_sources(self.principal, self.cleaned_data["sources"])

    def clean(self) -> None:
        services.validate_search_quota(self.principal)

    def start_search(self) -> MetaSearch:
        return services.start_meta_search(self.principal, **self.cleaned_data)
