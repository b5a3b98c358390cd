"""Reading claims, and comparing them with keys. docs/claims.md gives the rules.

A claim is the expected key in whatever form a person was handed it: a fingerprint, a key, or a text
that holds some. To follow one through, read these modules in order:

- `reading` and `kinds` turn a text into a Claim, with `finding` for its keys and `records` for
  its hosts.
- `expectation` picks the keys that count for one host.
- `matching` compares those with a server's keys, and `two_claims` with another claim.
"""
