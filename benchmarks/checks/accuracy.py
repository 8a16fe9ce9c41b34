"""Scores `row_count` on seeded series beside the 7-day rule, and runs it over the NYC taxi days.

    python -m benchmarks.checks.accuracy [--seed N]

Every series is one group of a DuckDB view, and the verdicts are those of the compiled test.
"""

import argparse
import csv
import math
import os
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.checks.compiling import YESTERDAY, Cases, compiled, scratch_project

RULES = {
    "robust": {},
    "7-day, 3σ": {"method": "stddev"},
    "7-day, 2σ": {"method": "stddev", "sigmas": 2},
}
FAMILIES = ("flat", "weekly", "growth", "low counts", "noisy", "earlier outage", "short history")
HEALTHY, FAULTY = 300, 100
TAXI_PASSENGERS_PER_ROW = 200


@dataclass(frozen=True)
class Series:
    family: str
    fault: str | None
    counts: list  # by age: the judged day first


def poisson(random, mean):
    if mean > 200:
        return max(0, round(random.gauss(mean, math.sqrt(mean))))
    count, waited = 0, random.expovariate(1)
    while waited < mean:
        count, waited = count + 1, waited + random.expovariate(1)
    return count


def true_means(random, family):
    low, high = (2, 30) if family == "low counts" else (100, 1000)
    level = math.exp(random.uniform(math.log(low), math.log(high)))
    weekend = 1 if family == "flat" else random.choice([0, 0.1, 0.3, 0.6, 1.5])
    week = [random.uniform(0.85, 1.15) for _ in range(5)] + [weekend] * 2
    growth = random.uniform(-0.01, 0.025) if family == "growth" else 0
    days = random.randint(15, 28) if family == "short history" else 60
    today = random.randrange(7)
    return [
        level * (1 if family == "flat" else week[(today - age) % 7]) * math.exp(-growth * age)
        for age in range(days + 1)
    ]


def with_fault(random, mean):
    """The fault and the new mean; None where it would drown in the chance of so few rows."""
    fault, factor = random.choice(
        [("empty", 0), ("low", random.uniform(0.1, 0.5)), ("high", random.uniform(2, 5))]
    )
    is_real = mean >= 1 and abs(factor - 1) * mean >= (10 if factor == 0 else 6 * math.sqrt(mean))
    return (fault, mean * factor) if is_real else None


def draw(random, family, is_faulty):
    while True:
        means = true_means(random, family)
        if judged := with_fault(random, means[0]) if is_faulty else (None, means[0]):
            break
    fault, means[0] = judged
    if family == "earlier outage":
        start, left = random.randint(1, 21), random.choice([0, 0, 0.2])
        for age in range(start, start + random.randint(1, 7)):
            means[age] *= left
    noise = random.uniform(0.08, 0.15) if family == "noisy" else random.uniform(0, 0.08)
    counts = [poisson(random, mean * random.lognormvariate(0, noise)) for mean in means]
    return Series(family, fault, counts)


def taxi_days():
    """{day: counts by age} for each day in the file RCA_TAXI_CSV; nothing if that is not set."""
    path = os.environ.get("RCA_TAXI_CSV")
    days = list(csv.DictReader(Path(path).read_text().splitlines())) if path else []
    counts = [int(day["passengers"]) // TAXI_PASSENGERS_PER_ROW for day in days]
    return {day["day"]: counts[index::-1][:60] for index, day in enumerate(days)}


def verdicts(named_counts):
    """{rule: {name: reason}} for the series that a rule flags."""
    cases = Cases()
    cases.declare("arrivals")
    for number, arguments in enumerate(RULES.values()):
        cases.check(
            f"rule_{number}", "arrivals", "row_count",
            timestamp_column="day", group_by="series", **arguments,
        )  # fmt: skip
    names = list(named_counts)
    with scratch_project("duckdb") as project:
        file = project.root / "counts.csv"
        file.write_text(
            "series,age,n\n"
            + "".join(
                f"{series},{age},{n}\n"
                for series, counts in enumerate(named_counts.values())
                for age, n in enumerate(counts)
            )
        )
        project.db.execute(
            "create view {schema}.arrivals as select series, unnest(range(n)) as i,"
            f" timestamp '{YESTERDAY}' - to_days(age::int) as day from '{file}'"
        )
        queries = compiled(cases, project)
        with closing(project.db.connect()) as connection:
            return {
                rule: {
                    names[series]: reason
                    for series, reason in connection.execute(
                        f"select series, rca_reason from ({queries[f'rule_{number}']})"
                    ).fetchall()
                }
                for number, rule in enumerate(RULES)
            }


def score(series, flagged, family):
    tally = Counter()
    for number, one in enumerate(series):
        if family in (one.family, "all"):
            reason = flagged.get(number)
            is_right = reason is not None and (reason == "high") == (one.fault == "high")
            tally[bool(one.fault), is_right if one.fault else reason is not None] += 1
    caught, false_alarms = (
        tally[f, True] / (tally[f, True] + tally[f, False]) for f in (True, False)
    )
    return f"{caught:.1%} / {false_alarms:.2%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    random = Random(parser.parse_args().seed)
    series = [
        draw(random, family, is_faulty)
        for family in FAMILIES
        for is_faulty in [False] * HEALTHY + [True] * FAULTY
    ]
    taxi = taxi_days()
    flagged = verdicts({number: one.counts for number, one in enumerate(series)} | taxi)

    print(f"{len(series)} series: caught / false alarms")
    print(f"{'':16}" + "".join(f"{rule:>18}" for rule in RULES))
    for family in (*FAMILIES, "all"):
        print(f"{family:16}" + "".join(f"{score(series, flagged[r], family):>18}" for r in RULES))
    for rule in RULES if taxi else ():
        days = [f"{day} {flagged[rule][day]}" for day in taxi if day in flagged[rule]]
        print(f"\nNYC taxi, {rule}: {len(days)} of {len(taxi)} days\n  " + ", ".join(days))


if __name__ == "__main__":
    main()
