"""What a person was handed as proof of a key, and whether some keys meet it. See docs/claims.md."""
