"""Holds bad source rows out of dbt: which rows, what that would do, and writing it down."""
