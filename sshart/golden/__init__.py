"""OpenSSH's recorded answers: loading, recording, and holding implementations against them."""
