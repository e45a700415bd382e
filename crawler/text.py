def sanitize_text(text: str) -> str:
    """Replace unprintable characters in `text` with spaces. They are unsafe for terminals and PostgreSQL."""
    return text if text.isprintable() else "".join(character if character.isprintable() else " " for character in text)
