"""The saved file. Each part of it has a `Layout`: one table of fields, for reading and writing.

A record is a dict of JSON values and arrays. Its names are the format's, which docs/format.md
describes and every later release must read, so they never follow a change in the classes.
"""
