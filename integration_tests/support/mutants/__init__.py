"""Red builds of random projects, whose origin is known by construction.

`sources` and `steps` are the parts, `designs` puts a project together, `faults` breaks it,
`builds` runs it as dbt would, and `oracle` scores an answer. None of them asks the diagnosis
anything: a fault counts only if the same night without it is green.
"""
