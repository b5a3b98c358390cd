"""Live servers: targets, ssh_config, the handshake, the fleet, and verdicts on what they serve."""
