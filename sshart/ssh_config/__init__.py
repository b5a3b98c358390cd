"""Targets, and what the installed ssh says about them."""
