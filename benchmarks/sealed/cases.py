"""Reads a set: each YAML file in its folder is one project and the cases planted in it."""

from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import yaml

HERE = Path(__file__).parent
SETS = sorted({path.parent.name for path in HERE.glob("*/*.yml")})


@dataclass(frozen=True)
class Case:
    name: str
    """The project and a number, so that neither a folder nor a progress line tells the story."""
    story: str
    project: dict
    spec: dict

    @property
    def question(self):
        """What `why` is asked. None for a case whose build goes red."""
        if "ask" not in self.spec:
            return None
        return self.project["questions"][self.spec["ask"]] | self.spec.get("with", {})


def read_set(name, patterns=()):
    cases = []
    for path in sorted((HERE / name).glob("*.yml")):
        project = yaml.safe_load(path.read_text(encoding="utf-8")) | {"name": path.stem}
        for number, (story, spec) in enumerate(project.pop("cases").items(), 1):
            cases.append(Case(f"{path.stem}-{number:02}", story, project, spec))
    return [case for case in cases if any(fnmatch(case.name, p) for p in patterns or ["*"])]
