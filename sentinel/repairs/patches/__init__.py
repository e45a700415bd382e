"""Fix links in a local copy of a site, leaving every other byte unchanged."""
