"""Points users' SQL at other tables, and leaves every other character of it as it is.

It works on tokens, so the engine judges the text that dbt would send, even where sqlglot's parser
does not know it or would write it differently.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from dbt_rca.sql.build import identifier
from dbt_rca.sql.flatten import Untraceable

_NAMES = (TokenType.ALIAS, TokenType.VAR, TokenType.IDENTIFIER)
_BEFORE_A_TABLE = (TokenType.FROM, TokenType.JOIN)
_CLAUSES = {"limit", "offset", "fetch", "pivot", "unpivot", "tablesample", "positional"}


@lru_cache(maxsize=4096)
def tokens_of(sql: str, dialect: str) -> Sequence[Token]:
    try:
        return Dialect.get_or_raise(dialect).tokenize(sql)
    except SqlglotError:
        raise Untraceable("its SQL has a quote or a comment that does not end") from None


def words_of(sql: str, dialect: str) -> set[str]:
    """Its keywords and names, in lower case."""
    tokens = tokens_of(sql, dialect)
    return {token.text.lower() for token in tokens if not _is_string(token)}


def functions_of(sql: str, dialect: str) -> set[str]:
    tokens = tokens_of(sql, dialect)
    calls = pairwise(tokens)
    return {name.text.lower() for name, then in calls if then.token_type is TokenType.L_PAREN}


def reading(sql: str, tables: Mapping[str, str], dialect: str) -> str:
    """`tables` has what to read in place of each relation. A final semicolon is left out."""
    instead: dict[tuple[str, ...], str] = {}
    shortened: dict[tuple[str, ...], str] = {}
    for relation, other in tables.items():
        tokens = tokens_of(relation, dialect)
        parts = _name_at(tokens, 0)
        if len(tokens) == 2 * len(parts) - 1 > 1:  # Unlike a file, or a call that reads one.
            shortened[parts[-2:]] = other
            instead[parts] = other
    tokens, pieces, done, at = list(tokens_of(sql, dialect)), [], 0, 0
    end = len(sql)
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        end = tokens.pop().start
    while at < len(tokens):
        parts = _name_at(tokens, at)
        # Anywhere else, two names are more likely a column and its table.
        if parts in shortened and at and tokens[at - 1].token_type in _BEFORE_A_TABLE:
            known, other = parts, instead.get(parts, shortened[parts])
        else:
            known = next((parts[:n] for n in (3, 2) if parts[:n] in instead), ())
            other = instead.get(known, "")
        if known:
            last = at + 2 * len(known) - 2
            own = sql[tokens[last].start : tokens[last].end + 1]
            if len(known) < len(parts):  # It qualifies a column.
                written = own
            elif _is_alias(tokens[last + 1 : last + 2], dialect):
                written = other
            else:
                written = f"{other} as {own}"
            pieces += [sql[done : tokens[at].start], written]
            done = tokens[last].end + 1
        at += 2 * len(parts) - 1
    return "".join([*pieces, sql[done:end]])


def cte(name: str, sql: str, dialect: str, *, inlined: bool) -> str:
    """On lines of its own, since it may end in a comment."""
    named = exp.CTE(this=exp.var(f"\n{sql}\n"), alias=exp.TableAlias(this=identifier(name)))
    if inlined and dialect in ("duckdb", "postgres"):
        named.set("materialized", False)
    return named.sql(dialect)


def with_ctes(sql: str, ctes: Sequence[str], dialect: str) -> str:
    if not ctes:
        return sql
    first, second = tokens_of(sql, dialect)[:2]
    if first.token_type is not TokenType.WITH:
        return f"with {', '.join(ctes)}\n{sql}"
    opening = (second if second.token_type is TokenType.RECURSIVE else first).end + 1
    return f"{sql[:opening]} {', '.join(ctes)},{sql[opening:]}"


def _name_at(tokens: Sequence[Token], at: int) -> tuple[str, ...]:
    """The parts of the dotted name that starts here."""
    parts = ["" if _is_string(tokens[at]) else tokens[at].text.lower()]
    while at + 2 < len(tokens) and tokens[at + 1].token_type is TokenType.DOT:
        at += 2
        parts.append(tokens[at].text.lower())
    return tuple(parts)


def _is_alias(following: Sequence[Token], dialect: str) -> bool:
    possible = Dialect.get_or_raise(dialect).parser_class.TABLE_ALIAS_TOKENS
    return any(
        token.token_type is TokenType.IDENTIFIER
        or (token.token_type in (*_NAMES, *possible) and token.text.lower() not in _CLAUSES)
        for token in following
    )


def _is_string(token: Token) -> bool:
    return token.token_type.name.endswith("STRING")
