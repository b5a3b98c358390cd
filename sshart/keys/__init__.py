"""From bytes to PublicKey: the wire format, key types, certificates and file formats."""
