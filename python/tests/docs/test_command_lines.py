"""Every command line that the manual or `--help` shows is one that the real parser takes."""

import re
import shlex
from itertools import takewhile

import click
import pytest
from click.testing import CliRunner

from dbt_rca.cli.group import cli
from support import manual
from support.surface import commands

COMMANDS = commands()


@pytest.fixture(autouse=True)
def any_path_exists(monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda _, value, *__: value)


def command_lines(text):
    """The arguments of each, in a script or inside a quoted string."""
    starts = re.finditer(r"(?m)(?:^\s*|[$;:&-] +)dbt-rca (\w.*)", text.replace("\\\n", " "))
    for line in (start[1] for start in starts):
        closed = line.rpartition('"')[0] if line.count('"') % 2 else line
        words = shlex.shlex(closed, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        yield list(takewhile(lambda word: word[0] not in ";|&>", words))


def flags_of(name):
    flags = {flag for each in COMMANDS[name].params for flag in each.opts} | {"--help"}
    if COMMANDS[name].context_settings.get("ignore_unknown_options"):
        from dbt.cli.main import cli as dbt

        flags |= {flag for each in dbt.commands[name].params for flag in each.opts}
    return flags


def unknown_words(name, text):
    if name not in COMMANDS:
        return {name}
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text)) - flags_of(name)


def problem_of(name, *arguments):
    if unknown := unknown_words(name, " ".join(arguments)):
        return f"unknown: {unknown}"
    try:
        COMMANDS[name].make_context(name, list(arguments))
    except click.UsageError as error:
        return error.format_message()
    return None


@pytest.mark.parametrize(
    "line",
    ["dbt-rca trace a", "dbt-rca explian", "dbt-rca build --selct a", "dbt-rca run --lock firm"],
)
def test_a_wrong_line_is_noticed(line):
    (arguments,) = command_lines(f"cd shop && {line} > log  # a comment")
    assert problem_of(*arguments)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_an_example_of_the_command(name):
    assert f"dbt-rca {name}" in CliRunner().invoke(cli, [name, "--help"]).stdout
    examples = list(command_lines(COMMANDS[name].help.partition("Example")[2]))
    assert name in [example[0] for example in examples]
    assert [problem_of(*example) for example in examples] == [None] * len(examples)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_neither_wraps_an_example_nor_cuts_a_summary(name):
    example = COMMANDS[name].help.partition("Example")[2].strip()
    assert example in CliRunner().invoke(cli, [name, "--help"], terminal_width=60).stdout
    summary = COMMANDS[name].help.partition("\n")[0]
    assert summary in CliRunner().invoke(cli, ["--help"], terminal_width=78).stdout


def test_the_manuals_examples_parse():
    scripts = manual.blocks("bash", "sh", "console", "cron", "yaml", "python")
    lines = [(page, line) for page, text in scripts for line in command_lines(text)]
    assert len(lines) > 30
    assert [(page, line, problem_of(*line)) for page, line in lines if problem_of(*line)] == []


def test_commands_in_running_text_have_the_flags_that_it_says():
    mentions = [
        (page.name, found[1], code.content)
        for page in manual.PAGES
        for code in manual.inline(page, "code_inline")
        if (found := re.match(r"dbt-rca ([a-z][\w-]*)", code.content))
    ]
    assert len(mentions) > 30
    assert [mention for mention in mentions if unknown_words(*mention[1:])] == []


def test_help_lists_each_command_once_under_its_job():
    listing = CliRunner().invoke(cli, ["--help"]).stdout.partition("\nRun:")[2]
    assert re.findall(r"(?m)^(\w+):$", listing) == ["Investigate", "Recover", "Operate"]
    assert sorted(re.findall(r"(?m)^  ([\w-]+)  ", listing)) == sorted(COMMANDS)
