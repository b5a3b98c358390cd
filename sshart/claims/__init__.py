"""What a person was handed as proof of a key, and whether two such claims agree."""
