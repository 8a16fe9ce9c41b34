"""Whether running a node a second time can add rows that the first run has added.

Only what its code proves counts as safe. `meta.rca.restart_safe` says the rest.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from dbt_rca.domain.dialects import dialect_of
from dbt_rca.domain.project import Node, Project
from dbt_rca.recovery.templates import as_increment, calls_a_macro, names_in, texts_behind
from dbt_rca.sql.increments import empties, skips_stored_rows

_REPLACED = (
    *("table", "view", "materialized_view", "dynamic_table", "streaming_table", "external"),
    *("table_function", "ephemeral", "incremental"),
)
_STRATEGIES = (
    *(None, "default", "append", "merge", "delete+insert"),
    *("microbatch", "insert_overwrite", "replace_where"),
)
_ADDING = ("insert", "copy", "call")
_OPENINGS = {("insert", "into"), ("insert", "or"), *((";", word) for word in _ADDING)}
_OF_THE_RUN = {"invocation_id", "run_started_at"}


def appends_again(project: Project, node: Node, *, full_refresh: bool = False) -> str | None:
    """For a model whose last write is whole."""
    strategy = node.config.get("incremental_strategy")
    if node.kind == "model" and node.materialized not in _REPLACED:
        return f"{node.label} has its own materialization, which may add its rows again"
    refreshed = node.config.get("full_refresh")
    if node.materialized != "incremental" or (full_refresh if refreshed is None else refreshed):
        return None
    if strategy not in _STRATEGIES:
        return f"{node.label} has its own incremental strategy, which may add its rows again"
    if node.only_appends and not _skips_stored_rows(project, node):
        return f"{node.label} has run and only appends, so a rerun can add the same rows again"
    return None


def inserts_beside(project: Project, node: Node, *, refused: bool = False) -> str | None:
    """By a hook, a header, or a query in its Jinja. `refused`: its own statement was."""
    if node.kind == "operation":
        # What takes the run's results, or comes with a package, keeps a log of each run.
        is_log = node.package != project.name or "results" in names_in(node.raw_code)
        inserts = not is_log and _inserts(project, node, [node.raw_code])
        return f"the hook {node.label} inserts rows on every run" if inserts else None
    hooks = [*_hooks(node, "pre-hook"), *_hooks(node, "sql_header")]
    hooks += [] if refused else _hooks(node, "post-hook")
    if _inserts(project, node, hooks):
        return f"a hook of {node.label} inserts rows, and a rerun would insert them again"
    if _may_query(project, node) and _can_add(project, node.raw_code, "config"):
        return f"the Jinja of {node.label} inserts rows, and a rerun would insert them again"
    return None


def _skips_stored_rows(project: Project, node: Node) -> bool:
    if node.language != "sql" or not node.relation:
        return False
    table = exp.to_table(node.relation, dialect=dialect_of(project.adapter))
    hooks = (as_increment(node, hook) for hook in _hooks(node, "pre-hook"))
    before = [statement for hook in hooks for statement in _parsed(project, hook)]
    # The run that created the table compiled no increment, and a parsed project has no SQL.
    for sql in (node.compiled_code, as_increment(node, node.raw_code)):
        for query in _parsed(project, sql):
            try:
                if skips_stored_rows(query, table, before):
                    return True
            except (SqlglotError, RecursionError):
                continue
    return False


def _inserts(project: Project, node: Node, hooks: Sequence[str]) -> bool:
    if not any(_can_add(project, hook) for hook in hooks):
        return False
    earlier: list[exp.Expr] = []
    for hook in hooks:
        rendered = as_increment(node, hook)
        statements = _parsed(project, rendered)
        if _can_add(project, hook):
            inserts = [one for one in statements if _adds(project.adapter, one.sql())]
            if not inserts or _hides_an_insert(project, hook, rendered):
                return True
            for one in inserts:
                if not _is_harmless(one, hook, [*earlier, *statements[: statements.index(one)]]):
                    return True
        earlier += statements
    return False


def _hides_an_insert(project: Project, hook: str, rendered: str | None) -> bool:
    _, *others = texts_behind(project, hook)
    return calls_a_macro(rendered or "") and any(_adds(project.adapter, text) for text in others)


def _is_harmless(statement: exp.Expr, hook: str, earlier: Sequence[exp.Expr]) -> bool:
    if isinstance(statement, exp.Copy):
        return not statement.args.get("kind")  # It copies out of the table.
    if not isinstance(statement, exp.Insert) or not (table := statement.this.find(exp.Table)):
        return False
    if statement.args.get("conflict") or statement.args.get("alternative"):
        return True
    rows = statement.expression
    is_stamped = names_in(hook) & _OF_THE_RUN or statement.find(exp.CurrentTimestamp)
    is_log_line = is_stamped and (
        isinstance(rows, exp.Values) or not (rows and rows.find(exp.From))
    )
    return bool(is_log_line) or empties(earlier, table)


def _can_add(project: Project, jinja: str, skip: str = "") -> bool:
    return any(_adds(project.adapter, text) for text in texts_behind(project, jinja, skip))


@lru_cache(maxsize=4096)
def _adds(adapter: str | None, text: str) -> bool:
    """By its tokens, since a piece of a template need not parse."""
    if not any(word in text.lower() for word in _ADDING):
        return False
    try:
        tokens = sqlglot.tokenize(text, dialect_of(adapter))
    except SqlglotError:
        return "insert" in text.lower()
    words = ["" if one.token_type is TokenType.STRING else one.text.lower() for one in tokens]
    return len(words) > 1 and not _OPENINGS.isdisjoint(pairwise([";", *words]))


def _may_query(project: Project, node: Node) -> bool:
    """Spares most models the parsing of their Jinja."""
    macros = (project.macros[one] for one in node.macros if one in project.macros)
    return node.language == "sql" and (
        any(word in node.raw_code.lower() for word in _ADDING)
        or any(_can_add(project, one.code) for one in macros if not one.id.startswith("macro.dbt."))
    )


def _hooks(node: Node, name: str) -> Iterator[str]:
    given = node.config.get(name) or []
    for hook in given if isinstance(given, list) else [given]:
        yield str(hook.get("sql") or "") if isinstance(hook, Mapping) else str(hook)


def _parsed(project: Project, sql: str | None) -> list[exp.Expr]:
    try:
        return [one for one in sqlglot.parse(sql or "", dialect_of(project.adapter)) if one]
    except (SqlglotError, RecursionError):
        return []
