"""Blind test sets for the diagnosis and for `why`. See README.md in this folder."""

import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path.append(str(REPOSITORY / "integration_tests"))
