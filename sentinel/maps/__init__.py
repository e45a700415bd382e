"""The map of a site: its structure, layouts, edits and exports."""
