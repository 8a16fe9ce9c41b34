"""Masks credentials by their shape, since a log holds some that no profile or setting names."""

import re

from dbt_rca.config.secrets import MASK

_NAME = (
    r"(?:password|passwd|passphrase|pwd|secret|token|credentials?|signature|(?<![a-z])sig|(?<=[_.-])pass"
    r"|(?:api|access|account|private|secret|encryption)[._-]?key(?:[._-]?id)?)"
)
_QUOTED = r"""\\"[^"]*\\"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
# "Invalid token: expired" and "Unexpected token: ..." are prose, and their words are the error.
_PROSE = r"(?<!invalid )(?<!unexpected )(?<!expected )(?<!unknown )(?<!locate )"

# Postgres quotes one for a broken constraint, and DuckDB for a file that it cannot read.
WHOLE_ROW = re.compile(r"(?<=Failing row contains )\((?s:.*)\)(?=\.)|(?<=Original Line: ).+")

# Each keeps its first group and masks the rest.
_SHAPES = [
    re.compile(shape, re.IGNORECASE)
    for shape in (
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?s:.*?)(?=-----END|\Z)",
        r"(://[^/:@\s]{0,200}:)(?!\d+(?:[/\s?]|$))\S{1,300}(?=@)",
        r"(jdbc:oracle:\w+:\w+/)[^@\s]+",
        r"((?:authorization|cookie)\W{1,5}(?:(?:basic|bearer|token|digest) )?)"
        r"(?=[\w.~+/=-]*[\d=])[\w.~+/=-]{6,}",
        r"(\b(?:bearer |authorization\W{1,5}basic ))(?!token|auth)[\w.~+/=-]{8,}",
        rf"""({_PROSE}{_NAME}\\?["']?[ \t]*(?:=>?|:)[ \t]*)(?:{_QUOTED}|[^\s&;'"]+)""",
        rf"(--[\w-]{{0,40}}?{_NAME}(?:['\"],)? +)(?!-)(?:{_QUOTED}|\S+)",
        rf"(\b(?:password|identified by|secret|credentials) )(?:{_QUOTED})",
        r"(\bcurl\b.{0,200}? (?:-u|--user) ['\"]?[^\s:]+:)\S+",
        r"(hooks\.slack\.com/\w+/|\.webhook\.office\.com/)[\w/@-]+",
        r"()\b(?-i:(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{20,}|github_pat_\w{20,}|dapi[0-9a-f]{32}"
        r"|xox[a-z]-[\w-]{10,}|AIza[\w-]{35}|sk[-_][\w-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    )
]


def mask_credentials(text: str) -> str:
    for shape in _SHAPES:
        text = shape.sub(rf"\g<1>{MASK}", text)
    return WHOLE_ROW.sub(MASK, text)
