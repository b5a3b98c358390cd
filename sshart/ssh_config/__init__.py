"""The hosts that a user names, and what the installed ssh and its ssh_config say about them."""
