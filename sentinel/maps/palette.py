"""Colors that are legible on light and dark backgrounds. Red is reserved for broken URLs."""

BLUE, TEAL, AMBER, VIOLET, GREEN, PINK = "#3b82f6", "#14b8a6", "#f59e0b", "#8b5cf6", "#4caf50", "#e879b9"
RED, GREY, SLATE = "#e5383b", "#a3adbb", "#64748b"

CATEGORIES = (BLUE, TEAL, AMBER, VIOLET, GREEN, PINK, "#22b8e6", "#b5835a", "#a3b818", "#c45be0", "#f0814a", "#6674d9")
SCALE = ("#f2c53d", "#8fc744", "#2fb88a", "#2497b8", "#4a6fdc", "#8a4fd0")  # from low to high
