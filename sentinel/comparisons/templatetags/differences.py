from difflib import SequenceMatcher

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

register = template.Library()

_MAX_WORD_COUNT = 150  # A cell shows no more.


@register.filter
def mark_differences(text: str, other: object) -> SafeString:
    """Return `text` as HTML, with the words marked that `other` lacks. If the two share no word, none is marked."""
    words, other_words = text.split(" "), str(other).split(" ")[:_MAX_WORD_COUNT]
    opcodes = SequenceMatcher(None, words, other_words, autojunk=False).get_opcodes()
    differences = [opcode for opcode in opcodes if opcode[0] != "equal"] if len(opcodes) > 1 else []
    if len(differences) > 1 and differences[-1] == opcodes[-1] and "…" in (text[-1:], other_words[-1][-1:]):
        differences.pop()  # An earlier difference has shifted the end of an excerpt.
    parts = ((opcode in differences, " ".join(words[opcode[1] : opcode[2]])) for opcode in opcodes)
    return SafeString(
        " ".join(format_html("<mark>{}</mark>" if is_marked else "{}", part) for is_marked, part in parts if part)
    )
