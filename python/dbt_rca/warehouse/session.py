"""The statements of a model's header that set its session up, and change nothing else."""

import sqlglot
from sqlglot import TokenType
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

_OPENINGS = (
    *(("set",), ("use",), ("load",), ("alter", "session")),
    *(
        ("create", *replacing, lasting, kind)
        for replacing in ((), ("or", "replace"))
        for lasting in ("temp", "temporary")
        for kind in ("function", "macro")
    ),
)
_BEYOND_SETTINGS = (("set", "transaction"), ("set", "session", "characteristics"))


def session_statements(header: str, dialect: str) -> list[str]:
    try:
        tokens = sqlglot.tokenize(header, read=dialect)
    except SqlglotError:
        return []
    statements: list[list[Token]] = [[]]
    for token in tokens:
        if token.token_type is TokenType.SEMICOLON:
            statements.append([])
        else:
            statements[-1].append(token)
    texts = (header[some[0].start : some[-1].end + 1] for some in statements if some)
    return [text for text in texts if _only_sets_up(text)]


def _only_sets_up(statement: str) -> bool:
    words = tuple(statement.lower().split())

    def opens_with(openings: tuple[tuple[str, ...], ...]) -> bool:
        return any(words[: len(opening)] == opening for opening in openings)

    lifts_the_guard = "read_only" in statement.lower() or opens_with(_BEYOND_SETTINGS)
    return opens_with(_OPENINGS) and not lifts_the_guard
