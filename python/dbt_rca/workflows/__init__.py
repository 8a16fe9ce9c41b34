"""Wiring: what each command does, in terms of the layers below, and the Python API."""
