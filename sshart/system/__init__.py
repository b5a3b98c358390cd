"""Files, the safe editor, other programs and workers. Nothing here knows of SSH."""
