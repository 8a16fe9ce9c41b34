"""Tells what only reads from what may write, whatever the engine would accept.

It works on tokens, so that a query in syntax that sqlglot does not know can still run.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, dropwhile, groupby, pairwise, takewhile

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from dbt_rca.config.placeholders import is_whole
from dbt_rca.domain.reading import QueryFailed

_QUERIES = {"select", "with", "from", "values"}
_LOOKUPS = {"show", "describe", "desc", "summarize", "table", "pivot", "unpivot"}
_PRAGMAS = {"table_info", "show", "show_tables", "database_list", "database_size", "version"}
_TRANSACTIONS = {"begin", "start", "commit", "rollback", "end", "abort", "savepoint", "release"}
# What makes a `set` outlast its session, or lifts the session's ban on writing.
_NOT_FOR_A_SESSION = {
    *("global", "persist", "persist_only", "password"),
    *("transaction", "transaction_read_only", "default_transaction_read_only"),
}
_WRITING = {"insert", "update", "delete", "merge", "into", "create", "alter", "drop", "truncate"}
# A read-only transaction stops only some of these, and not every engine has one.
_WRITING_FUNCTIONS = {
    *("nextval", "setval", "checkpoint", "force_checkpoint", "procedure", "unload"),
    *("lo_create", "lo_creat", "lo_from_bytea", "lo_import", "lo_export", "lo_put", "lo_unlink"),
    *("dblink_exec", "postgres_execute", "mysql_execute", "pg_terminate_backend"),
}
# They hand a string to another database, which runs it outside our transaction.
_PASS_THROUGH = {"query", "dblink", "postgres_query", "mysql_query", "external_query", "openquery"}
_STRINGS = {TokenType.STRING, TokenType.HEREDOC_STRING, TokenType.RAW_STRING}
_DEPTHS = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}

Statement = Sequence[Token]


def one_select(sql: str, dialect: str) -> str:
    """The query without its final semicolon. Raises `QueryFailed` for anything else."""
    if not is_whole(sql):
        raise QueryFailed("Not run, since it needs a secret that is no longer known.")
    try:
        tokens = sqlglot.tokenize(sql, read=dialect)
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            sql = sql[: tokens.pop().start]
        is_single = all(token.token_type != TokenType.SEMICOLON for token in tokens)
        if is_single and _opening(tokens) in _QUERIES and not _query_writes(tokens, sql, dialect):
            return sql
    except SqlglotError as error:
        raise QueryFailed(f"Not run, since it cannot be shown to only read: {error}") from None
    raise QueryFailed("Not run, since it is not a single select that only reads.")


def is_a_listing(sql: str) -> bool:
    """Spark has no information schema to select from."""
    return bool(re.fullmatch(r"show tables in (`[^`]+`|\w+)(\.(`[^`]+`|\w+))?", sql))


def without_writes(script: str, dialect: str) -> tuple[str, bool]:
    """Its statements that only read or set up the session, and whether any other may write.

    Those that begin or end a transaction are left out too, but are no writes.
    """
    try:
        found = [each for each in _statements(script, dialect) if not _is_transaction(each[0])]
    except SqlglotError:
        return "", True
    kept = [sql for tokens, sql in found if _only_reads(tokens, sql, dialect)]
    return "\n;".join(kept), len(kept) < len(found)


def _statements(script: str, dialect: str) -> Iterator[tuple[Statement, str]]:
    tokens = sqlglot.tokenize(script, read=dialect)
    ends = [token.start for token in tokens if token.token_type == TokenType.SEMICOLON]
    for is_end, group in groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON):
        if not is_end:
            statement = list(group)
            start = max((end + 1 for end in ends if end < statement[0].start), default=0)
            yield statement, script[start : next((end for end in ends if end > start), None)]


def _is_transaction(tokens: Statement) -> bool:
    """`begin` also opens a block of statements."""
    return _opening(tokens) in _TRANSACTIONS and _WRITING.isdisjoint(map(_word, tokens))


def _only_reads(tokens: Statement, sql: str, dialect: str) -> bool:
    opening, rest = _opening(tokens), list(map(_word, tokens[1:]))
    with suppress(SqlglotError):
        if opening == "explain":  # With `analyze` it runs the statement.
            explained = sqlglot.tokenize(sql[tokens[0].end + 1 :], read=dialect)
            query = list(dropwhile(lambda token: _word(token) not in _QUERIES, explained))
            is_plain = _WRITING.isdisjoint(map(_word, explained))
            return bool(query) and is_plain and not _calls_a_writer(query, dialect)
        if opening in ("set", "reset", "use") or [opening, *rest[:1]] == ["alter", "session"]:
            lasts = rest[:1] == ["default"] or not _NOT_FOR_A_SESSION.isdisjoint(rest[:2])
            return not lasts and not _calls_a_writer(tokens, dialect)
        if opening == "pragma":
            return not _PRAGMAS.isdisjoint(rest[:1])
        if opening in _LOOKUPS:
            return not _calls_a_writer(tokens, dialect) and "into" not in rest
        return opening in _QUERIES and not _query_writes(tokens, sql, dialect)
    return False


def _query_writes(tokens: Statement, sql: str, dialect: str) -> bool:
    if _calls_a_writer(tokens, dialect):
        return True
    if _WRITING.isdisjoint(map(_word, tokens)):
        return False
    # Those keywords are also the names of functions and columns, which takes a parse to tell.
    tree = sqlglot.parse_one(sql, read=dialect)
    return not isinstance(tree, exp.Query) or bool(tree.find(exp.DML, exp.Into))


def _calls_a_writer(tokens: Statement, dialect: str) -> bool:
    words = list(map(_word, tokens))
    for index, (token, following) in enumerate(pairwise(tokens)):
        if words[index : index + 3] == ["next", "value", "for"]:
            return True
        if words[index : index + 2] == [".", "nextval"]:
            return True
        if following.token_type == TokenType.L_PAREN and token.token_type not in _STRINGS:
            name = token.text.lower()
            passed = _strings_in_call(tokens[index + 1 :]) if name in _PASS_THROUGH else ()
            if name in _WRITING_FUNCTIONS or any(_is_a_write(text, dialect) for text in passed):
                return True
    return False


def _strings_in_call(tokens: Statement) -> list[str]:
    depths = accumulate(_DEPTHS.get(token.token_type, 0) for token in tokens)
    inside = takewhile(lambda pair: pair[1] > 0, zip(tokens, depths, strict=True))
    return [token.text for token, _ in inside if token.token_type in _STRINGS]


def _is_a_write(argument: str, dialect: str) -> bool:
    """The argument may also be no SQL at all, such as the name of a connection."""
    return any(
        _opening(tokens) in {*_WRITING, "call"}
        or (_opening(tokens) in _QUERIES and _query_writes(tokens, sql, dialect))
        for tokens, sql in _statements(argument, dialect)
    )


def _opening(tokens: Statement) -> str:
    return next((_word(token) for token in tokens if token.token_type != TokenType.L_PAREN), "")


def _word(token: Token) -> str:
    """Empty for what is quoted."""
    is_quoted = token.token_type in _STRINGS or token.token_type == TokenType.IDENTIFIER
    return "" if is_quoted else token.text.lower()
