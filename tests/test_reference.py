"""Every public name is in the API reference, and has an example that runs as a doctest."""

import doctest
import inspect
import re
from pathlib import Path
from pkgutil import iter_modules, resolve_name

import pytest

import tsadlib

PAGES = "".join(
    page.read_text(encoding="utf-8") for page in (Path(__file__).parents[1] / "book/api").iterdir()
)
LISTED = re.findall(r"^\.\. auto\w+:: (\S+)$", PAGES, re.MULTILINE)
MODULES = [
    "tsadlib",
    "tsadlib.baselines",
    *(f"tsadlib.{module.name}" for module in iter_modules(tsadlib.__path__) if module.ispkg),
]
PUBLIC = [
    f"{module}.{name}"
    for module in MODULES
    for name in getattr(resolve_name(module), "__all__", [])
    if not inspect.ismodule(resolve_name(f"{module}:{name}"))
]


def examples(thing):
    return "".join(part.source for part in doctest.DocTestParser().get_examples(thing.__doc__))


@pytest.mark.parametrize("path", PUBLIC)
def test_a_public_name_is_in_the_reference(path):
    module = path.rpartition(".")[0]
    assert module in LISTED or any(resolve_name(path) is resolve_name(name) for name in LISTED)


@pytest.mark.parametrize("path", PUBLIC)
def test_a_public_name_has_an_example_that_uses_it(path):
    module, _, name = path.rpartition(".")
    thing = resolve_name(path)
    # A constant has no docstring, so its example is in its module's.
    assert name in examples(thing if callable(thing) else resolve_name(module))


def documented():
    """Yield each class, method and function of the reference."""
    for listed in map(resolve_name, LISTED):
        members = [listed]
        if inspect.ismodule(listed):
            own = [n for n, v in vars(listed).items() if inspect.getmodule(v) is listed]
            members = [getattr(listed, name) for name in getattr(listed, "__all__", own)]
        for thing in members:
            parts = [getattr(thing, n) for n in vars(thing)] if inspect.isclass(thing) else []
            for part in [thing, *filter(inspect.isroutine, parts)]:
                if callable(part) and part.__doc__ and not part.__name__.startswith("_"):
                    yield part


def entries(thing):
    """Map each name under Parameters or Attributes to its description."""
    sections = re.findall(
        r"^(?:Parameters|Attributes)\n-+\n(.*?)(?=^\w+\n-+$|\Z)", inspect.getdoc(thing), re.M | re.S
    )
    found = re.findall(r"^(\w[\w, ]*?)(?: :.*)?$((?:\n+ .*)*)", "\n".join(sections), re.M)
    return {name: text.strip() for names, text in found for name in names.split(", ")}


def described(name, thing):
    """Say whether a setting has words of its own, or points to a class that has them."""
    text = entries(thing).get(name)
    if text is None:
        return f"``{name}" in thing.__doc__
    if pointer := re.match(r"See :class:`~?([\w.]+)`", text):
        return described(name, resolve_name(pointer[1]))
    return bool(text)


def test_no_setting_is_blank():
    blank = {}
    for thing in documented():
        # A short docstring of one paragraph explains its function's arguments in passing.
        if entries(thing) or (inspect.isclass(thing) and issubclass(thing, tsadlib.Detector)):
            for name, parameter in inspect.signature(thing).parameters.items():
                if parameter.default is not parameter.empty and not described(name, thing):
                    blank.setdefault(f"{thing.__module__}.{thing.__qualname__}", []).append(name)
    assert not blank, "\n".join(f"{path}: {', '.join(names)}" for path, names in blank.items())
