"""known_hosts files: their lines, matching names, ssh's verdict, and safe editing."""
