"""A linter for known_hosts and other key files: rules that give findings, and repairs for some."""
