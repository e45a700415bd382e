"""User edits to a map. They are stored separately, and never change a crawl's data."""
