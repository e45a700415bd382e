import inspect
from importlib import import_module
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

import sentinel
from sentinel.core.hooks import ExtensionPoint, Hook, Registry, import_app_modules

EXTENSION_POINTS = {
    f"{path.parent.name}.{name}": value
    for path in sorted(Path(sentinel.__file__).parent.glob("*/hookspecs.py"))
    for name, value in vars(import_module(f"sentinel.{path.parent.name}.hookspecs")).items()
    if isinstance(value, ExtensionPoint)
}


def register_from_module(module_path, extension_point, entry):
    exec("extension_point.register(entry)", {"__name__": module_path}, locals())


@pytest.mark.parametrize("name", EXTENSION_POINTS)
def test_extension_point_declared_has_entries(name):
    assert list(EXTENSION_POINTS[name])


@pytest.mark.parametrize("module_name", ["hooks", "mapping", "crawling", "navigation"])
def test_hook_module_function_named_after_hook_is_registered(module_name):
    hooks = {name.partition(".")[2]: list(hook) for name, hook in EXTENSION_POINTS.items()}
    unregistered = [
        f"{module.__name__}.{name}"
        for module in import_app_modules(module_name)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and name in hooks and function not in hooks[name]
    ]
    assert unregistered == []


def test_registry_any_import_order_iterates_in_app_order():
    registry = Registry()
    register_from_module("sentinel.operations.hooks", registry, "last")
    register_from_module("sentinel.accounts.hooks", registry, "first")
    assert list(registry) == ["first", "last"]


def test_register_from_other_module_raises():
    with pytest.raises(ImproperlyConfigured, match=r"sentinel\.<app>\.mapping"):
        register_from_module("sentinel.bots.hooks", Hook("mapping"), print)


def test_required_hook_without_implementation_raises():
    with pytest.raises(ImproperlyConfigured, match="required hook"):
        list(Hook(required=True))


@pytest.mark.parametrize("count", [0, 2])
def test_get_single_other_implementation_count_raises(count):
    hook = Hook()
    for _ in range(count):
        register_from_module("sentinel.bots.hooks", hook, print)
    with pytest.raises(ImproperlyConfigured, match="exactly one"):
        hook.get_single()
