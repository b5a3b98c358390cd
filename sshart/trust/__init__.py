"""The one judge: evidence in, verdict out, and what an edit would change. Pure."""
