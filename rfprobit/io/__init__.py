"""The saved file. Each module writes one of its parts as a record, and reads it back with checks.

A record is a dict of JSON values and arrays. Its names are the format's, which docs/format.md
describes and every later release must read, so they never follow a change in the classes.
"""
