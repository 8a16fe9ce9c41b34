"""Plays a case's history with real dbt and git, and checks that it ends as the case says."""

import json
import shutil
import subprocess
from copy import deepcopy
from datetime import timedelta

from benchmarks.sealed import REPOSITORY, deliveries, labels, measures
from benchmarks.sealed.project_files import Code
from support.engines import Database
from support.projects import DbtProject

NOT_GREEN = ("error", "fail", "warn", "partial success")
BASELINE_TAG = "last-report"


class NotAsLabelled(Exception):
    pass


def run(root, program, *arguments):
    """Each project has its own profile, so that its folder also works by hand."""
    project = DbtProject(root, Database("duckdb", root))
    return project.run(program, *arguments, env={"DBT_PROFILES_DIR": str(root)})


class History:
    def __init__(self, root, project):
        self.root, self.project, self.code = root, project, Code(project)
        self.loaded = self.built = 0

    @classmethod
    def green(cls, root, project, from_start):
        history = cls(root, project)
        history.code.change(from_start)
        history.code.write(root)
        if "packages.yml" in project["files"]:
            install_package(root / "dbt_packages" / "dbt_rca")
        history.git("init", "--quiet", "--initial-branch=main")
        history.commit("Add the project", deliveries.landing_of(-30))
        *earlier, last = project.get("builds", [6])
        for load in earlier:
            history.load(load - history.loaded)
            history.build_green("dbt", "--exclude-resource-type", "test")
        history.load(last - history.loaded)
        if "questions" in project:
            (root / "README.md").write_text("Built every night at 03:00 UTC.\n", encoding="utf-8")
            after_the_load = deliveries.landing_of(last) + timedelta(hours=1)
            history.commit("Say when the build runs", after_the_load)
            history.git("tag", BASELINE_TAG)
        history.build_green("dbt-rca")
        return history

    def copy_to(self, root):
        shutil.rmtree(root, ignore_errors=True)
        # dbt's parse cache would go on reading seeds from the first folder.
        shutil.copytree(self.root, root, ignore=shutil.ignore_patterns("partial_parse.msgpack"))
        for path in [*root.glob(".dbt_rca/runs/*/*.json"), root / "logs" / "dbt.log"]:
            path.write_bytes(path.read_bytes().replace(bytes(self.root), bytes(root)))
        copy = deepcopy(self)
        copy.root = root
        return copy

    def git(self, *arguments, env=None):
        identity = ("-c", "user.name=analytics", "-c", "user.email=analytics@example.com")
        command = [shutil.which("git"), *identity, *arguments]
        done = subprocess.run(command, cwd=self.root, env=env or {}, capture_output=True)
        done.check_returncode()
        return done.stdout.decode().strip()

    def commit(self, message, when=None):
        dates = {f"GIT_{who}_DATE": f"{when} +0000" for who in ("AUTHOR", "COMMITTER") if when}
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message, env=dates)

    def load(self, count=1):
        loads = range(self.loaded + 1, self.loaded + count + 1)
        statements = [s for load in loads for s in deliveries.ordinary_load(self.project, load)]
        deliveries.execute(self.root, statements)
        self.loaded += count

    def build(self, program, *flags):
        """Returns what is not green, by `node` or `node.column`."""
        window = {"first": deliveries.day_of(min(self.built + 1, self.loaded))}
        window["end"] = deliveries.day_of(self.loaded + 1)
        usual = deliveries.fill(self.project.get("flags", ""), self.loaded, **window).split()
        done = run(self.root, program, "build", *usual, *flags)
        self.built = self.loaded
        if done.returncode not in (0, 1):
            raise NotAsLabelled(f"dbt did not run:\n{done.stdout}{done.stderr}")
        nodes, red = self.artifact("manifest.json")["nodes"], {}
        for result in self.artifact("run_results.json")["results"]:
            if result["status"] in NOT_GREEN:
                place = place_of(result["unique_id"], nodes)
                red.setdefault(place, []).append(f"{result['status']}: {result['message']}")
        return red

    def build_green(self, program, *flags):
        if red := self.build(program, *flags):
            raise NotAsLabelled(f"not green after load {self.loaded}: {red}")

    def artifact(self, name):
        return json.loads((self.root / "target" / name).read_text(encoding="utf-8"))

    def play(self, step, program):
        match step:
            case "load":
                self.load()
            case "build":
                self.build_green(program)
            case str():
                deliveries.execute(self.root, [deliveries.fill(step, self.loaded)])
            case {"build": flags}:
                self.build_green(program, *flags.split())
            case {"more": _}:
                rows = deliveries.further_rows(self.project, self.loaded, step)
                deliveries.execute(self.root, rows)
            case _:
                self.code.change(step)
                self.code.write(self.root)
                # `--since` sets commits beside loads; a diagnosis sets them beside its own clock.
                when = deliveries.landing_of(self.loaded) - timedelta(hours=1)
                if "commit" in step:
                    self.commit(step["commit"], when if "questions" in self.project else None)


def install_package(folder):
    """A copy, so that a prepared case does not change with the checkout."""
    for part in ("macros", "models", "tests"):
        shutil.copytree(REPOSITORY / part, folder / part)
    shutil.copy(REPOSITORY / "dbt_project.yml", folder)


def place_of(unique_id, nodes):
    node = nodes.get(unique_id, {})
    if "test_metadata" not in node:
        return labels.short_name(unique_id)
    tested = node["attached_node"] or node["depends_on"]["nodes"][-1]
    return ".".join(filter(None, [labels.short_name(tested), node["column_name"]]))


def prepare(case, base, root):
    """Builds the case from a green base. Returns the facts that scoring it needs."""
    history = base.copy_to(root)
    program = "dbt-rca" if case.spec.get("record", True) else "dbt"
    if program == "dbt":
        shutil.rmtree(root / ".dbt_rca")
    history.load()
    for step in case.spec.get("steps", []):
        history.play(step, program)
    flags = case.spec.get("flags", "").split()
    if case.question:
        history.build_green(program, *flags)
        facts = measures.measure(case, history, base)
        problems = measures.problems(case, facts)
    else:
        facts = {"red": history.build("dbt", *flags)}
        as_labelled = set(facts["red"]) == set(case.spec["red"].split())
        problems = [] if as_labelled else [f"red elsewhere: {facts['red']}"]
    if problems := problems + labels.problems(case, history.artifact("manifest.json")):
        raise NotAsLabelled("; ".join(problems))
    return facts | {"commit": history.git("rev-parse", "HEAD")}
