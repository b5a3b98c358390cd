"""Every change to known_hosts: one plan, one check of it, and one writer.

A kind of edit is a function that drafts its changes in an `EditSession`, and states there which
changes of trust it means to make. `Edit` in plan.py calls it, has check.py compare the two, and
writes the files.
"""
