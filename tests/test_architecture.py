"""Imports point one way."""

import ast
from graphlib import TopologicalSorter

import pytest
from support import ROOT

from cfsql.db.transaction import Transaction

BELOW = ["errors", "text", "keys", "method", "results", "db", "models", "store", "sums", "lists"]
LAYERS = [*BELOW, "ingest", "evaluation", "recommender", "serve", "cli"]


def imports():
    """For each module of the package, those that it imports anywhere in its text."""
    files = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / "cfsql").rglob("*.py")}
    files = {name.removesuffix(".__init__"): path for name, path in files.items()}
    found = {name: set() for name in files if name not in ("cfsql", "cfsql.__main__")}
    for name, imported in found.items():
        for node in ast.walk(ast.parse(files[name].read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                wholes = (f"{node.module}.{alias.name}" for alias in node.names)
                imported |= {whole if whole in files else node.module for whole in wholes} & found.keys()
    return found


def test_no_imports_form_a_circle():
    order = list(TopologicalSorter(imports()).static_order())
    assert order.index("cfsql.sums.aggregate") < order.index("cfsql.recommender")


def test_no_part_imports_one_above_it():
    def layer(module):
        return LAYERS.index(module.split(".")[1])

    assert [(name, other) for name, others in imports().items() for other in others if layer(other) > layer(name)] == []


def test_a_backend_that_lacks_a_method_cannot_be_used():
    class Unfinished(Transaction):
        pass

    with pytest.raises(TypeError, match="abstract"):
        Unfinished(None, "read", None, True)
