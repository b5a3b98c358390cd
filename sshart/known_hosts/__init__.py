"""known_hosts as one lossless document: its lines, matching names, and edits as plans. Pure."""
