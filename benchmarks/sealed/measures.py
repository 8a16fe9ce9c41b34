"""A metric case's question, and its numbers worked out in plain SQL."""

from statistics import mean, stdev

from benchmarks.sealed import deliveries

WEEKS = 8


def fill(text, load):
    """`$d0` is the last day loaded, and `$d7` the day a week before."""
    days = {f"d{back}": deliveries.day_of(load - back) for back in range(64)}
    return deliveries.fill(text, load, **days)


def arguments(question, load):
    words = ["why", question["model"], "--metric", question["metric"]]
    for option in ("where", "against", "since"):
        if option in question:
            words += [f"--{option}", fill(question[option], load)]
    return words + [word for column in question.get("by", []) for word in ("--by", column)]


def measure(case, history, base):
    question, load = case.question, history.loaded

    def compare(model, metric, also="true"):
        def value(root, where, load):
            rows = f"analytics.{model} where ({fill(where, load)}) and {also}"
            return float(deliveries.execute(root, [f"select {metric} from {rows}"])[0][0] or 0)

        where = question.get("where", "true")
        if "since" in question:
            before = [value(base.root, where, load)]
        elif "against" in question:
            before = [value(history.root, question["against"], load)]
        else:
            before = [value(history.root, where, load - 7 * w) for w in range(1, WEEKS + 1)]
        return value(history.root, where, load), before

    value, before = compare(question["model"], question["metric"])
    expected = mean(before)
    facts = {"arguments": arguments(question, load), "value": value, "expected": expected}
    facts["percent"] = 100 * (value / expected - 1)
    if len(before) > 1:
        facts["deviations"] = abs(value - expected) / stdev(before)
    if segments := case.spec.get("segment"):
        # The change that is left among the other rows, on a model that still has the columns.
        same = (f"{name} is not distinct from '{v}'" for name, v in segments[0].items())
        model, metric = question.get("detail", (question["model"], question["metric"]))
        rest, rest_before = compare(model, metric, f"not ({' and '.join(same)})")
        facts["left_outside_segment"] = abs((rest - mean(rest_before)) / (value - expected))
    return facts


def problems(case, facts):
    low, high = case.spec["percent"]
    usual = "usual" in case.spec["verdict"].split()
    deviations = facts.get("deviations")
    clear = deviations is None or (deviations < 1.5 if usual else deviations > 4)
    if low <= facts["percent"] <= high and clear and facts.get("left_outside_segment", 0) < 0.25:
        return []
    return [f"the numbers do not bear the label out: {facts}"]
