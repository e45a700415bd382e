from sentinel.privacy.entities import CATEGORIES
from sentinel.reports.definition import Column

PARTY_COLUMNS = (
    Column("domain", searchable=True, choices={}, below="service"),
    Column("service", searchable=True),
    Column("owner", searchable=True),
    Column("category", choices=CATEGORIES),
)
