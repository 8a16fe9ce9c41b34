"""Prepares and scores a sealed set.

Each case is left in FOLDER/SET/NAME: a dbt project with its own profile, git history and
warehouse, where `dbt-rca` can be run by hand. `score` saves each answer in FOLDER/SET/reports,
and prints the story and label of each miss, which opens the set.
"""

import argparse
import json
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.sealed import building, scoring
from benchmarks.sealed.cases import SETS, read_set


def facts_path(folder, case):
    return folder / "facts" / f"{case.name}.json"


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def prepare(folder, cases):
    bases, failed = {}, 0
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            from_start = case.spec.get("from_start", {})
            key = json.dumps([case.project["name"], from_start])
            facts_path(folder, case).unlink(missing_ok=True)
            try:
                if key not in bases:
                    root = Path(scratch, case.name)
                    bases[key] = building.History.green(root, case.project, from_start)
                facts = building.prepare(case, bases[key], folder / case.name)
            except building.NotAsLabelled as error:
                failed += 1
                print(f"{case.name}: {error}", flush=True)
            else:
                save(facts_path(folder, case), json.dumps(facts, indent=1))
                print(f"{case.name}: ready", flush=True)
    print(f"{len(cases) - failed} of {len(cases)} cases are ready in {folder}")
    return 1 if failed else 0


def score(folder, cases, saved):
    if missing := [case.name for case in cases if not facts_path(folder, case).exists()]:
        sys.exit(f"Not prepared in {folder}: {' '.join(missing)}")
    totals = Counter()
    for case in cases:
        facts = json.loads(facts_path(folder, case).read_text(encoding="utf-8"))
        arguments = facts.get("arguments", ["explain"])
        path = folder / "reports" / f"{case.name}.json"
        if not saved:
            done = building.run(folder / case.name, "dbt-rca", *arguments, "--format", "json")
            save(path, done.stdout or json.dumps({"error": done.stderr[-2000:]}))
        answer = json.loads(path.read_text(encoding="utf-8"))
        judge = scoring.score_metric if case.question else scoring.score_fault
        outcome = judge(case, facts, answer)
        totals.update(outcome)
        if "right" not in outcome:
            print(f"{case.name}: {'wrongly proven' if 'wrongly proven' in outcome else 'missed'}")
            print(*describe_miss(case, facts, answer), sep="\n")
            print(f"  rerun    cd {folder / case.name} && dbt-rca {shlex.join(arguments)}\n")
    print(f"{len(cases)} cases, model-labelled")
    for name in scoring.METRIC_TOTALS if cases[0].question else scoring.FAULT_TOTALS:
        print(f"  {name:<36}{totals[name]:>3}  {totals[name] / len(cases):>4.0%}")
    if labelled := totals["trigger labelled"]:
        print(f"  {'trigger named':<36}{totals['trigger named']:>3}  of {labelled}")
    return 0


def describe_miss(case, facts, answer):
    yield f"  story    {case.story}"
    if case.question:
        yield f"  label    {case.spec['verdict']}, {facts['value']}, {case.spec.get('segment')}"
    yield from (f"  label    {label}" for label in case.spec.get("expect", []))
    if "error" in answer:
        yield f"  error    {answer['error'].strip()}"
    elif case.question:
        top = [segment["values"] for segment in answer.get("segments", [])[:1]]
        yield f"  answer   {answer.get('verdict')}, {answer.get('value')}, {top}"
    for incident in answer.get("incidents", []):
        parts = [incident.get(key) for key in ("category", "cause", "confidence")]
        yield f"  answer   {' / '.join(map(str, [incident['origin'].get('node'), *parts]))}"
        yield from (f"             because {line}" for line in incident.get("because", []))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sealed", description=__doc__)
    parser.add_argument("action", choices=["prepare", "score"])
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("set", choices=SETS, metavar="SET", help=", ".join(SETS))
    parser.add_argument("names", nargs="*", help="only these cases; * is a wildcard")
    parser.add_argument("--saved", action="store_true", help="score the saved answers again")
    options = parser.parse_args()
    cases = read_set(options.set, options.names)
    if not cases:
        parser.error(f"{options.set} has no case named {' or '.join(options.names)}")
    folder = options.folder.resolve()
    if folder.name != options.set:
        folder /= options.set
    if options.action == "prepare":
        return prepare(folder, cases)
    return score(folder, cases, options.saved)


if __name__ == "__main__":
    sys.exit(main())
