"""The public API, as `import sshart` offers it. docs/library.md describes it."""

from sshart.art.picture import Picture, draw
from sshart.art.read import find_pictures
from sshart.art.walk import Step, steps
from sshart.audit.findings import Audit, Finding, Severity
from sshart.claims.claim import Claim, parse_claim
from sshart.claims.compare import Agreement, Comparison, compare
from sshart.errors import EditError, InputError, KeyFormatError, LimitError, SshartError
from sshart.fingerprint import Fingerprint
from sshart.golden.against import run_against
from sshart.golden.cases import Case, golden_cases
from sshart.golden.live import run_random
from sshart.golden.outcomes import Outcome, Regression
from sshart.golden.record import record
from sshart.golden.replay import replay_all
from sshart.keys.decode import decode_key
from sshart.keys.entries import KeyEntry, Problem, parse_key, parse_keys
from sshart.keys.key import Certificate, PublicKey
from sshart.keys.load import read_keys
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.load import KnownHosts
from sshart.listing import Listing
from sshart.operations.audit import audit_files
from sshart.operations.check import check
from sshart.operations.compare import read_claim
from sshart.operations.fix import Fix, plan_fixes
from sshart.operations.verdict import HostCheck, Status
from sshart.remote.fleet import scan
from sshart.remote.results import HostKey, HostScan, ScanStatus
from sshart.report.audit_formats import format_audit
from sshart.report.scans import known_hosts_lines, sshfp_records
from sshart.report.svg import picture_svg

__all__ = [
    "Agreement",
    "Audit",
    "Case",
    "Certificate",
    "Claim",
    "Comparison",
    "EditError",
    "Entry",
    "Finding",
    "Fingerprint",
    "Fix",
    "HostCheck",
    "HostKey",
    "HostScan",
    "InputError",
    "KeyEntry",
    "KeyFormatError",
    "KnownHosts",
    "LimitError",
    "Listing",
    "Outcome",
    "Picture",
    "Problem",
    "PublicKey",
    "Regression",
    "ScanStatus",
    "Severity",
    "SshartError",
    "Status",
    "Step",
    "audit_files",
    "check",
    "compare",
    "decode_key",
    "draw",
    "find_pictures",
    "format_audit",
    "golden_cases",
    "known_hosts_lines",
    "parse_claim",
    "parse_key",
    "parse_keys",
    "picture_svg",
    "plan_fixes",
    "read_claim",
    "read_keys",
    "record",
    "replay_all",
    "run_against",
    "run_random",
    "scan",
    "sshfp_records",
    "steps",
]
