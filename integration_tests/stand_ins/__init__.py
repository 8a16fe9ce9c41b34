"""Servers on loopback that the real Snowflake, BigQuery and Redshift adapters connect to.

`profiles/with-servers` starts each as `python -m stand_ins.NAME PORT JOURNAL`, in an environment
of its own. Each notes its statements in the journal, and refuses those that break a rule.
"""
