"""Reading known_hosts without losing a byte, matching host names, and drafting changes.

Nothing here writes a file, runs a program or opens a connection.
"""
