"""Only `diagnose/judge.py` grants `proven`. Other code may only compare with it."""

import ast
from pathlib import Path

import pytest

import dbt_rca

PACKAGE = Path(dbt_rca.__file__).parent
MAY_GRANT = ("diagnose/judge.py", "domain/causes.py")


def grants(code):
    tree = ast.parse(code)
    compared = {
        inner
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare)
        for inner in ast.walk(node)
    }
    return [
        node.lineno
        for node in ast.walk(tree)
        if node not in compared
        and (getattr(node, "attr", None) == "PROVEN" or getattr(node, "value", None) == "proven")
    ]


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("f(confidence=Confidence.PROVEN if sure else Confidence.LIKELY)", [1]),
        ("x = Confidence('proven')", [1]),
        ("sure = found.confidence is Confidence.PROVEN", []),
    ],
)
def test_a_grant_is_told_from_a_comparison(code, lines):
    assert grants(code) == lines


def test_no_other_file_grants_it():
    files = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    texts = {name: path.read_text(encoding="utf-8") for name, path in files.items()}
    found = [
        f"{name}:{line}"
        for name, text in texts.items()
        if "proven" in text.lower() and not name.startswith(MAY_GRANT)
        for line in grants(text)
    ]
    assert found == []
