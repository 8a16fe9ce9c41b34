"""The other side of each fork that a walk can take on a hint. None of them can be replayed."""

from dbt_rca.domain.incident import Alternative

ANOTHER_VALUE = Alternative(
    story="Or another of the values that meet here is the wrong one.",
    settled_by="Which of them differs from the system that sent it?",
)
RIGHT_VALUES = Alternative(
    story="Or the values are right, and the model or the test must allow for them.",
    settled_by="Does the system that sent the sample rows hold the same values?",
)
BAD_ROWS = Alternative(
    story="Or the SQL is right, and the source rows are not.",
    settled_by="Does the source's owner mean to send rows like these?",
)
ONLY_COUNTED = Alternative(
    story="Or these rows are sound, and the test's count is off for another reason.",
    settled_by="Were as many rows like these there when the test last passed?",
)
NEVER_DUE = Alternative(
    story="Or no such rows were due here, and what expects them is wrong.",
    settled_by="Does the system behind this source hold those rows?",
)
NO_HISTORY = Alternative(
    story="Or it has always been so, since there is no earlier period to compare with.",
    settled_by="How many rows are due, by the source's owner?",
)
OTHER_ROWS = Alternative(
    story="Or the change is in other rows, as only a part of the test's scope could be followed.",
    settled_by="Does dbt-rca why-missing end at the same place for one of the rows?",
)
MEANT = Alternative(
    story="Or that step is meant to do this, and the test expects too much.",
    settled_by="Did it do the same to earlier periods?",
)
EDGE_OF_A_WINDOW = Alternative(
    story="Or these rows are at the edge of their window, where no other row gives a value.",
    settled_by="Are they the first or last of their partition?",
)
MENDED_SINCE = Alternative(
    story="Or one run stored a batch that came twice, and its source has been mended since.",
    settled_by="Does the scheduler show two runs at that time?",
)
EDITED_SQL = Alternative(
    story="Or an edit of the SQL changed the rows, and the source did not.",
    settled_by="Was the snapshot or a model above it edited since its last run?",
)
ONE_WITNESS = Alternative(
    story="Or the rows really are from another time of day.",
    settled_by="Has the sender changed its time zone?",
)
ALWAYS_SO = Alternative(
    story="Or the source was always like this, and a model or the test takes it wrongly.",
    settled_by="Has this test ever passed with today's SQL?",
)
ITS_GRAIN = Alternative(
    story="Or the table may hold several rows for that key, and the join must pick one.",
    settled_by="Is each of the rows that share the key real?",
)
THINGS_OF_THEIR_OWN = Alternative(
    story="Or each of those rows is valid, as it has an id of its own, and a model must pick one.",
    settled_by="Is each of the rows that share the key real?",
)
DELETED = Alternative(
    story="Or those rows were deleted on purpose, and what refers to them must allow for that.",
    settled_by="Does the system behind this source still hold them?",
)
ANOTHER_FORM = Alternative(
    story="Or the values that the key is cut from have come in another form.",
    settled_by="Are the sample rows written as earlier ones were?",
)
CLOSED_VERSIONS = Alternative(
    story="Or the filter is right, and the snapshot's input should still hold those rows.",
    settled_by="Were they deleted on purpose?",
)
SIMPLY_WRONG = Alternative(
    story="Or those values are simply wrong, as so few have changed.",
    settled_by="Do those rows come from one sender?",
)
A_CLOCK_IS_OFF = Alternative(
    story="Or a clock is off in more of that load, and only these rows show it.",
    settled_by="Has the sender changed its time zone?",
)
RANGES_OVERLAP = Alternative(
    story="Or both ends of a range count, and two ranges overlap.",
    settled_by="Is a range's end a part of it?",
)
