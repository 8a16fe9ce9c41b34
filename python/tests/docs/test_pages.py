"""The manual's settings, tests, macro calls and links are real."""

import re
import runpy
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from jinja2 import Environment, nodes

from dbt_rca.config.loader import load_settings
from dbt_rca.config.settings import Settings
from support import manual
from support.isolation import isolate
from support.projects import REPOSITORY
from support.surface import signatures

GENERATOR = runpy.run_path(str(REPOSITORY / "docs" / "schemas" / "generate.py"))


@pytest.mark.parametrize("name", GENERATOR["TABLES"])
def test_the_generated_reference_is_current(name):
    published = (REPOSITORY / "docs" / name).read_text(encoding="utf-8")
    assert published == GENERATOR["page_of"](name), "run: python docs/schemas/generate.py"


def arguments_of(kind):
    return {macro.name: [each.name for each in macro.args] for macro in signatures(kind)}


def test_each_settings_file_loads(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    examples = [
        text
        for _, text in manual.blocks("yaml")
        # A GitHub workflow has `jobs` too.
        if "runs-on" not in text
        and ("# dbt_rca.yml" in text or yaml.safe_load(text).keys() & Settings.__struct_fields__)
    ]
    assert len(examples) > 4
    for text in examples:
        (tmp_path / "dbt_rca.yml").write_text(text, encoding="utf-8")
        load_settings(tmp_path)


def declared_tests(value):
    if isinstance(value, list):
        for item in value:
            yield from declared_tests({item: None} if isinstance(item, str) else item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if str(key).startswith("dbt_rca."):
                yield key.removeprefix("dbt_rca."), item or {}
            yield from declared_tests(item)


def test_each_generic_test_exists_and_takes_its_arguments():
    known = arguments_of("test")
    declared = list(declared_tests([yaml.safe_load(text) for _, text in manual.blocks("yaml")]))
    assert declared
    for name, body in declared:
        assert body.keys() <= {"arguments", "config", "name"}, name
        assert body.get("arguments", {}).keys() <= set(known[name]), name


def test_each_macro_exists_and_takes_its_arguments():
    known = arguments_of("macro")
    calls = [
        call
        for _, text in manual.blocks("jinja")
        for call in Environment().parse(text).find_all(nodes.Call)
        if isinstance(call.node, nodes.Getattr) and getattr(call.node.node, "name", "") == "dbt_rca"
    ]
    assert calls
    for call in calls:
        by_name = known[call.node.attr][len(call.args) :]
        assert {keyword.key for keyword in call.kwargs} <= set(by_name), call.node.attr


def anchors(page):
    """As GitHub makes them."""
    titles = (b.content for a, b in pairwise(manual.tokens(page)) if a.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(page, address):
    parts = urlsplit(address)
    target = page.parent / unquote(parts.path) if parts.path else page
    return target.exists() and (not parts.fragment or parts.fragment in anchors(target))


def test_each_link_within_the_repository_resolves():
    links = [
        (page, address)
        for page in manual.PAGES
        for link in manual.inline(page, "link_open", "image")
        if not urlsplit(address := link.attrs.get("href") or link.attrs["src"]).scheme
    ]
    assert len(links) > 50
    assert [(page.name, address) for page, address in links if not resolves(page, address)] == []
