"""Holding an SSH client's host-key checks against the verdicts of real ssh."""
