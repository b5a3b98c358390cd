"""A linter for known_hosts: rules that turn lines into findings, and fixes for some of them."""
