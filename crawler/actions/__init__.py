"""Action links: URLs that may change the site when requested. They are recognised on evidence and never requested."""
