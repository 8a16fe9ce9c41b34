"""Explains bad rows: follows them up, operator by operator, to where good input gave bad output.

Where the walk forks, these habits say which side it proposes first. They order candidates, and
prove nothing: the judge does that.

- A join finds several rows. Data, if the key is declared unique, the rows are copies, few keys
  repeat, or each is there twice with only other amounts. Code, if a stricter bound or a shared
  column takes away just the surplus, the rows have their own key or are versions, or most repeat.
- A grouping repeats a key. As for a join; but if it aggregates the rows, data only when the key is
  the source's own or a load came again.
- A source repeats a key. Data, if it is the source's own, the rows are copies or one resent load,
  or under half of the keys repeat. Code, if most keys have rows that differ, a deduplication
  partitions by a column that changes, or a ranking is never filtered on.
- An expression gives a bad value. Data, if the input was as bad, or the rows are few or from one
  batch. Code, if ordinary rows all over the source give it.
- Union branches share keys. Code: the union, or a derived key that leaves out the branch's
  constant. Data is the other story if separate sources share one load.
- An inner join loses rows. Data, if they hold a key that the other side lacks, none is null, and at
  most a fifth are lost.
- A filter drops rows that others refer to. Data, if nothing refers to half of what it drops and the
  referring rows came later, or if it drops for a null that only a few loads have.
- A range join finds no range. Data, if the value is null or far out, or the ranges have a gap.
  Code, if an inclusive bound or an open end mends it, or most rows find none.
- A pivot is null. Data, if the group lacks that row or names it otherwise. Code, if no row of any
  group meets the condition.
- A key has no parent. Another letter case or padding points at the side that breaks the habit, and
  a placeholder or another format at the child. Code, if a filter or join dropped the parent, most
  rows have no match, or a model rewrites one side.

A source may always have been like that. So without a good run of the same code these are no proof:
a bad value in over 30% of its rows and most loads; no parent for most rows; more than three
repeated keys, not declared unique, whose rows are versions or are restated in load after load.
"""
