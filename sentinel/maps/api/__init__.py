"""The map's REST API, which the map page also uses."""
