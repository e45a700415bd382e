"""Suggest replacements for broken links. No suggestion is better than a wrong one."""
