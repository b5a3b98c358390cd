"""Connections, the handshake and the fleet. It fetches keys, and judges nothing."""
