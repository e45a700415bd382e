"""Real WordPress and MediaWiki sites, built from Debian's packages and served on loopback."""
