import argparse
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from crawler import validators

_DJANGO_FLAGS = ("verbosity", "settings", "pythonpath", "traceback", "no_color", "force_color", "version")


class SentinelCommand(BaseCommand):
    """A `sentinel` subcommand. Raise CommandError for invalid input."""

    requires_system_checks = []  # System checks import every view.

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        for action in parser._actions:
            if action.dest in _DJANGO_FLAGS:
                action.help = argparse.SUPPRESS
        return parser


CRAWLS_PER_WORKER = 5


def make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        try:
            return int(validators.make_integer_validator(minimum, maximum)(text))
        except ValueError as error:
            raise ArgumentTypeError(error) from None

    return parse_integer
