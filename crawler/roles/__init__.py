"""Tells the pages that people wrote from the other URLs that a CMS generates, and samples the generated ones."""
