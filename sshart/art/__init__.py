"""The drunken bishop: the walk, the styles, pictures, and reading them back."""
