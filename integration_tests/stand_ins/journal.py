"""What a stand-in was sent, one line of JSON for each statement."""

import json
import sys
from pathlib import Path


def note(sql, broken=(), **facts):
    with Path(sys.argv[2]).open("a", encoding="utf-8") as file:
        file.write(json.dumps({"sql": sql, "broken": list(broken), **facts}) + "\n")
