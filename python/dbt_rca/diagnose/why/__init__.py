"""Explains a number that looks wrong while every test passes.

`question` reads what was asked and measures the move, `where` finds its segments, `suspects`
propose faults, and `trials` measures how much of the move each one's cure takes back.
"""
