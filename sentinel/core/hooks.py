"""Typed extension points, which let a lower layer call an app without importing it.

The calling app declares each one in its `hookspecs.py`. Other apps register in the module that the declaration names.
That module is imported on first use, so a command loads only the extensions that it calls.
"""

import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Generic, TypeVar

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

T = TypeVar("T")


@cache
def import_app_modules(module_name: str) -> list[ModuleType]:
    """Import `sentinel.<app>.<module_name>` of each app that has it, in the order of PRODUCT_APPS."""
    return [import_module(path) for path in _get_module_paths(module_name) if find_spec(path)]


def _get_module_paths(module_name: str) -> list[str]:
    return [f"sentinel.{app}.{module_name}" for app in settings.PRODUCT_APPS]


class ExtensionPoint(Generic[T]):
    """Iterates over the registered entries in the order of PRODUCT_APPS, regardless of import order.

    Apps register in their module `module_name`. If `required` is true, iterating without entries raises
    ImproperlyConfigured, so that a missing registration cannot disable a limit.
    """

    def __init__(self, module_name: str = "hooks", *, required: bool = False) -> None:
        self.module_name = module_name
        self._required = required
        self._entries: dict[str, list[T]] = {path: [] for path in _get_module_paths(module_name)}

    def __iter__(self) -> Iterator[T]:
        import_app_modules(self.module_name)
        entries = [entry for module_entries in self._entries.values() for entry in module_entries]
        if self._required and not entries:
            raise ImproperlyConfigured(f"No app's {self.module_name}.py registers this required hook.")
        return iter(entries)

    def _add_entries(self, *entries: T) -> None:
        module_path = sys._getframe(2).f_globals["__name__"]  # The caller of `register`.
        if module_path not in self._entries:
            raise ImproperlyConfigured(
                f"{module_path} cannot register here: only sentinel.<app>.{self.module_name} is imported on first use."
            )
        self._entries[module_path] += entries


class Hook(ExtensionPoint[T]):
    """An extension point for functions with the signature `T`."""

    def register(self, implementation: T) -> T:
        """Register and return `implementation`. Use it as a decorator."""
        self._add_entries(implementation)
        return implementation

    def get_single(self) -> T:
        """Return the only implementation. Raise ImproperlyConfigured if there are none or several."""
        implementations = list(self)
        if len(implementations) != 1:
            raise ImproperlyConfigured(f"Expected exactly one implementation, found {implementations}.")
        return implementations[0]


class Registry(ExtensionPoint[T]):
    """An extension point for definitions of type `T`."""

    def register(self, *definitions: T) -> None:
        self._add_entries(*definitions)
