"""The source can be searched by class name, and each public name says what it is."""

import ast
from collections import defaultdict

import pytest

from tests.support import ROOT

Definition = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


@pytest.fixture(scope="module")
def modules():
    paths = sorted((ROOT / "sshart").rglob("*.py"))
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in paths}


def public_definitions(parent):
    """Those of a module and of its public classes, also under an `if` or a `try`."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, Definition):
            yield from public_definitions(node)
        elif not node.name.startswith("_"):
            yield node
            if isinstance(node, ast.ClassDef):
                yield from public_definitions(node)


def is_described_elsewhere(node):
    """An overload has its implementation's docstring, and a setter its property's."""
    return any(ast.unparse(each).endswith(("overload", ".setter")) for each in node.decorator_list)


def test_no_two_classes_share_a_name(modules):
    places = defaultdict(list)
    for path, module in modules.items():
        for node in ast.walk(module):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(f"{path}:{node.lineno}")
    assert {name: found for name, found in places.items() if len(found) > 1} == {}


def test_each_module_and_public_name_has_a_docstring(modules):
    missing = [path for path, module in modules.items() if not ast.get_docstring(module)]
    missing += [
        f"{path}:{node.lineno}: {node.name}"
        for path, module in modules.items()
        for node in public_definitions(module)
        if not ast.get_docstring(node) and not is_described_elsewhere(node)
    ]
    assert missing == []
