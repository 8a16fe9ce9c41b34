"""Takes an error message apart: dbt's wrapping, the engine's words and the SQL that it quotes."""

import re

from msgspec import Struct

from dbt_rca.domain.wording import without_colour

# Far more than any engine's own words, and it bounds the time that the rules take.
_LIMIT = 4_000

_HEADING = re.compile(r"^\s*((?:\w+ ){1,2}Error) in [\w ]+? \S+ \((.+)\)\s*$", re.MULTILINE)
_MACRO = re.compile(r"^\s*> (?:in|called by) macro \S+ \((.+)\)\s*$", re.MULTILINE)
_SUFFIX = r"\.(?:sql|py|ya?ml|csv|md)\b"
# Only what sets a path off lets it hold spaces.
_FILE = re.compile(
    rf"(?:\((?=[\w-]+[/\\])|Error reading \S+: )((?:[^()\n]|\([^()\n]*\))+?{_SUFFIX})"
    rf"|[(\s]([\w./\\-]+{_SUFFIX})"
)
_FRAME = re.compile(r'^\s*File ".*", line (\d+), in .*\n\s*(.*)', re.MULTILINE)
_RAISED = re.compile(r"^([\w.]+(?:Error|Exception)\b.*)", re.MULTILINE)
_QUOTED_SQL = re.compile(r"^\s*LINE \d+: (.*)$", re.MULTILINE)
_JINJA_LINE = re.compile(r"^\s*(?:Syntax error near )?line (\d+)\s*$", re.MULTILINE)
_POSITION = re.compile(r"line \d+(?::| at position |, pos )(\d+)|\[\d+:(\d+)\]")
_NOT_THE_ENGINES = re.compile(
    r"^\s*(?:LINE \d+: .*|[-\s]*\^+\s*|compiled (?:code|SQL) at .*|> (?:in|called by) .*)$"
    r"|^\s*(?:== SQL|Candidate functions:)(?s:.*)",
    re.MULTILINE | re.IGNORECASE,
)
_WRAPPING = re.compile(
    r"^(?:Encountered an error:|(?:\w+ ){1,2}Error|\S+ failed, error:)$|^Trino\w+\(.*?message=\""
    r"|\", query_id=\w+\)$",
    re.MULTILINE,
)
# DuckDB says what is wrong with a line only after it has quoted it.
_CSV_ERROR = re.compile(r"^(.*CSV Error on Line: \d+)\nOriginal Line:.*\n(.+)", re.MULTILINE)
_SUGGESTIONS = re.compile(r"(?:Candidate bindings|meant to reference|Did you mean)(.*)")
_SUGGESTED = re.compile(r"""(\w[^"'`.,]*)["'`]""")
_PARTICULARS = re.compile(r"\b[0-9a-f-]{20,}\b|\b\d\w*")


class Message(Struct, frozen=True, kw_only=True):
    whole: str
    text: str
    """Without node names and quoted SQL, in which a rule could find any word."""
    file: str | None
    """The file that dbt says it was working on."""
    macro_files: tuple[str, ...]
    """The macros that were running, innermost first."""
    line: int | None
    """A line of Jinja or YAML. Engines count the lines of dbt's wrapped statement instead."""
    quoted_sql: str | None
    position: int | None
    """How far into its line the engine stopped."""

    @property
    def gist(self) -> str:
        """The first line that says anything, or what a Python model raised."""
        if "Python model failed" in self.text and (raised := _RAISED.findall(self.text)):
            return str(raised[-1])
        if csv := _CSV_ERROR.search(self.text):
            return f"{csv[1]}. {csv[2]}"
        lines = _WRAPPING.sub("", self.text).strip().splitlines() or [""]
        is_cut = lines[0].endswith(":") and "@@" not in self.text  # That starts a diff.
        return " ".join(lines[:2]) if is_cut else lines[0].removesuffix(":")

    @property
    def in_one_line(self) -> str:
        return " ".join(_WRAPPING.sub("", self.text).split())

    @property
    def frames(self) -> list[tuple[int, str]]:
        """The line numbers and lines of a Python traceback, innermost first."""
        return [(int(number), line.strip()) for number, line in _FRAME.findall(self.whole)][::-1]

    @property
    def suggested(self) -> list[str]:
        """The names that the engine offers in place of one that it does not know."""
        return _SUGGESTED.findall(" ".join(_SUGGESTIONS.findall(self.text)))

    def fingerprint(self, own_name: str) -> str:
        """What stays the same when one fault breaks another node, or another run."""
        return _PARTICULARS.sub("", re.sub(rf"\b{re.escape(own_name)}\b", "", self.gist))


def read_message(message: str) -> Message:
    whole = without_colour(message).strip()
    if len(whole) > _LIMIT:  # A traceback has its cause at the end.
        whole = f"{whole[: _LIMIT // 2]}\n…\n{whole[-_LIMIT // 2 :]}"
    text = _NOT_THE_ENGINES.sub("", _HEADING.sub(r"\1", whole))
    heading, named = _HEADING.search(whole), _FILE.search(text)
    file = heading[2] if heading else named[1] or named[2] if named else None
    line, quoted, position = (each.search(whole) for each in (_JINJA_LINE, _QUOTED_SQL, _POSITION))
    return Message(
        whole=whole,
        text="\n".join(filter(None, map(str.strip, text.splitlines()))),
        file=file.replace("\\", "/") if file else None,
        macro_files=tuple(name.replace("\\", "/") for name in _MACRO.findall(whole)),
        line=int(line[1]) if line else None,
        quoted_sql=quoted[1].strip().removeprefix("...").removesuffix("...") if quoted else None,
        position=int(position[1] or position[2]) if position else None,
    )
