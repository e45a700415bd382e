"""Decodes HTML with the encoding that a browser would select."""

from w3lib.encoding import html_to_unicode


def decode_html(content_type: str | None, content: bytes) -> tuple[str, str]:
    """Return the encoding and the text of `content`."""
    if content[-5:].lower() != b"<meta":
        return html_to_unicode(content_type, content)
    # w3lib's prescan panics at this end, and the panic is not an Exception.
    encoding, text = html_to_unicode(content_type, content + b" ")
    return encoding, text.removesuffix(" ")
