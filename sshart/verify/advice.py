"""What to do about a host that ssh refuses, and notes that help to understand a verdict.

Pinning the server's key helps only if nothing else is wrong. So each function in `_CAUSES` looks
for one other cause of the refusal, and returns the advice for that cause, or None if it does not
apply. The first advice found is given. If there is none, the advice is to pin the key.

A note that can apply to many hosts names no host, so that a fleet's report can give it once.
"""

import os
from collections.abc import Callable
from typing import NamedTuple

from sshart.audit.actions import check_command, fix_command, remove_command, signing_command
from sshart.audit.bad_keys import is_leaked
from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME, DSA, RSA
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import AUTHORITY, Entry
from sshart.known_hosts.names import is_literal, names_host
from sshart.known_hosts.published import forge_among
from sshart.remedy import Remedy, editor_command
from sshart.remote.scanner import HostScanner
from sshart.ssh_config.arguments import words_to_show
from sshart.ssh_config.host_evidence import HostEvidence
from sshart.ssh_config.ssh import port_and_user
from sshart.ssh_config.view import HostFiles, SshView
from sshart.status import Status
from sshart.text import STDIN
from sshart.trust.evidence import Evidence, Identity
from sshart.trust.judge import (
    address_name,
    certificate_fault,
    is_for,
    judge,
    lines_for,
    revocation,
    vouches,
    why_unusable,
)
from sshart.verify.verdict import HostCheck, WayOut, route_to

_WARNING = "do not connect until you know why"
# A fleet of clones may have one key under a thousand names. Only this many of a key's other names
# are listed, which is as many as ssh lists.
MAX_OTHER_NAMES = 8
# One line may name a whole fleet, so a message shows only this many characters of a host field.
_MAX_NAMES_LENGTH = 200
# A script may append the same broken line at every run. Only this many such lines get a note.
_MAX_MISREAD_LINES = 10


class CheckedHost(NamedTuple):
    """Everything that is needed to judge one host and to explain the verdict."""

    view: SshView
    scanner: HostScanner
    # The host's known_hosts files, and their entries.
    files: HostFiles
    known: KnownHosts
    evidence: HostEvidence

    def command(self, name: str) -> tuple[str, ...]:
        """Return a suggested `sshart check` or `sshart trust` for this host, as a tuple of words.

        `name` is "check" or "trust". The command repeats this run's ssh options and named files.
        """
        # Files need naming only if ssh would not read them anyway.
        own = () if self.files.is_read_by_ssh else self.files.own
        # A pipe cannot be read twice, so the command shows STDIN as a FILE to fill in.
        named_files = [STDIN if file == "-" else file for file in own]
        return check_command(named_files, route_to(self.scanner.settings, self.view.ssh), name)

    @property
    def file_faults(self) -> list[str]:
        """An error message for each of the host's files that exists and cannot be read."""
        faults = self.view.file_cache.faults
        return [faults[file] for file in self.files.read if file in faults]


class _RefusedHost(NamedTuple):
    """A host that ssh does not accept, with the key that it showed and the evidence on it."""

    result: HostCheck
    key: PublicKey
    host: CheckedHost
    identity: Identity
    evidence: Evidence


def advice_for(result: HostCheck, key: PublicKey, host: CheckedHost) -> tuple[Remedy, WayOut]:
    """Return what to do about a host that showed `key` and is not trusted.

    The second value says whether `sshart trust` can put it right with a pin, and on what evidence.
    """
    # "Unproved" means that ssh would trust the key, but sshart could not check its signature.
    if result.status is Status.UNPROVED:
        text = result.remedy.text or "ssh itself can still check the proof, when it connects"
        return Remedy(text), WayOut.OTHER
    if result.status is Status.CANNOT_TELL:
        return _advise_asking_ssh(host), WayOut.OTHER
    # `for_order` is what ssh knows before it is shown a key, and `for_key` what it knows after.
    identity, evidence = result.scan.identity, host.evidence.for_order
    # If KnownHostsCommand failed before the connection, ssh never gets as far as the key.
    if not evidence.obstacle:
        evidence = host.evidence.for_key(key, identity)
    refusal = _RefusedHost(result, key, host, identity, evidence)
    for look_for_cause, way_out in _CAUSES:
        if remedy := look_for_cause(refusal):
            return remedy, way_out
    return _advise_pin(refusal), WayOut.OWN_WORD


def renewal_advice(result: HostCheck, key: PublicKey) -> Remedy:
    """Return the advice for a trusted host whose certificate has expired or expires soon."""
    # The old certificate's names are kept only if a trusted CA signed it.
    is_by_authority = bool(result.entry and result.entry.marker == AUTHORITY)
    request = "have the CA issue a new host certificate"
    return _new_certificate(request, key, result.scan.identity, keeps_names=is_by_authority)


def _new_certificate(
    request: str, key: PublicKey, identity: Identity, *, keeps_names: bool = False
) -> Remedy:
    """Return advice that starts with `request`, and ends with a command to sign a host certificate.

    With `keeps_names`, the command repeats the principals of the certificate that the server
    showed. That is safe only if a trusted CA signed it, since an impostor could have chosen the
    names.
    """
    return Remedy(
        f"{request} for the server's {key.type.label} key, with all of the host's names, and name "
        "it in HostCertificate in sshd_config. To sign it:",
        signing_command([identity.principal], key if keeps_names else None),
    )


def _advise_asking_ssh(host: CheckedHost) -> Remedy:
    """Return the advice to get ssh's own verdict, for a host about which sshart cannot tell.

    Under `--known-hosts` no command is given, since plain ssh might read other files.
    """
    if not host.files.is_read_by_ssh:
        return Remedy("ssh -o StrictHostKeyChecking=yes gives its own verdict")
    words = ["ssh", *host.view.ssh.config_words, "-o", "StrictHostKeyChecking=yes"]
    target = host.scanner.settings.target
    words += words_to_show([*port_and_user(target), *host.view.ssh.options_for(target)])
    words += ["--", target.host, "exit"]
    return Remedy("for ssh's own verdict, run:", tuple(words))


def _unusable_key(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if ssh refuses the key whatever known_hosts says, so that no pin can help.

    That is so for an RSA key shorter than RequiredRSASize, and for a type that this ssh lacks.
    """
    key, policy = refusal.key, refusal.evidence.policy
    if not why_unusable(key, policy):
        return None
    if key.type is RSA and key.bits < policy.min_rsa_bits:
        return Remedy(
            f"replace the server's RSA key with an ED25519 key, or with one of at least "
            f"{policy.min_rsa_bits} bits; then check again"
        )
    return Remedy("update ssh, or give the server a key of a type that this ssh has")


def _unreadable_revocation_list(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if ssh refuses the key only because it cannot read a RevokedHostKeys file.

    ssh then refuses every key. The verdict is "revoked", but the server is not at fault.
    """
    for listed in refusal.evidence.revoked:
        if refusal.key.blob in listed.keys:
            return None  # ssh finds the key before any fault, so the key really is revoked.
        if listed.fault:
            return Remedy(
                f"the fault is on this machine: restore or mend {listed.file}, or correct "
                "RevokedHostKeys in ssh_config"
            )
    return None


def _revoked(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if the server's key, its certificate or the certificate's CA is revoked."""
    if refusal.result.status is not Status.REVOKED:
        return None
    key, identity, evidence = refusal.key, refusal.identity, refusal.evidence
    # If the key inside the certificate is not revoked, then the certificate's CA is.
    if key.certificate and revocation(key.plain(), identity, evidence) is None:
        request = "do not connect. If it is the right server, have another CA issue a certificate"
        return _new_certificate(request, key, identity)
    # With no deciding line, RevokedHostKeys has revoked it. Such a list may revoke just one
    # certificate of a key, whereas a `@revoked` line revokes the key itself.
    if key.certificate and not refusal.result.entry:
        return Remedy("do not connect; the server needs a new host key or certificate")
    return Remedy("do not connect; the server needs a new host key")


def _leaked(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if the server's key is one whose private half is known to be public."""
    if not is_leaked(refusal.key.plain()):
        return None
    return Remedy(
        "do not connect; this key's private half is public, so the server needs a new one"
    )


def _failing_command(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if ssh gives up on the host because its KnownHostsCommand fails."""
    if not refusal.evidence.obstacle:
        return None
    return Remedy(
        f"the fault is on this machine: mend KnownHostsCommand ({refusal.host.evidence.program}) "
        "in ssh_config. It must exit with 0, even for a host that it does not know"
    )


def _stale_address(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if ssh refuses the host only because of CheckHostIP.

    Given `web NEW` and `192.0.2.1 OLD`, ssh refuses `web` at that address even though it shows NEW.
    The advice is to remove the address from its line or, if a wildcard matches it, to edit the
    line.
    """
    key, identity, evidence = refusal.key, refusal.identity, refusal.evidence
    entry, address = refusal.result.entry, address_name(key, identity, evidence.policy)
    # A line from KnownHostsCommand is in none of the documents, and cannot be edited.
    if entry is None or address is None or entry.file not in refusal.host.known.documents:
        return None
    by_name_alone = evidence._replace(policy=evidence.policy._replace(checks_address=False))
    if not judge(key, identity, by_name_alone).ok:
        return None
    text = "the name's key is right, but CheckHostIP finds another for the address."
    known = refusal.host.known
    # The address is filed with its port or, where ssh fell back on the bare name, without.
    names = [
        name
        for name in (address, identity.address or "")
        if name and entry in known.trusting(name) and is_literal(entry.hosts)
    ]
    if not names:
        text += " If the address is now this host's, keep this line from matching it:"
        return Remedy(text, editor_command(entry.file, entry.line))
    text += " If the address is now this host's, run:"
    return Remedy(text, remove_command([entry.file], names))


def _bad_certificate(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if the certificate is from a trusted CA, and ssh refuses it all the same.

    It may have expired or be for another name, for example. Where the fault may be on this machine,
    in its clock or in CASignatureAlgorithms, the advice says so first.
    """
    certificate, evidence = refusal.key.certificate, refusal.evidence
    if certificate is None or refusal.result.status is not Status.BAD_CERTIFICATE:
        return None
    request = "have the CA issue a new host certificate"
    if evidence.now < certificate.valid_after:
        request = f"see that this machine's clock is right. If it is, {request}"
    elif certificate.signature_algorithm not in evidence.policy.ca_signatures:
        request = (
            f"add {certificate.signature_algorithm} to CASignatureAlgorithms in ssh_config, or "
            "have a CA whose signatures ssh allows issue a host certificate"
        )
    # A trusted CA signed the old certificate, so its names are safe to repeat in the new one.
    return _new_certificate(request, refusal.key, refusal.identity, keeps_names=True)


def _unread_file(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if one of the host's files is unreadable, or in an encoding such as UTF-16.

    That file may have the host's key, or revoke the served one, so it must be mended before a pin.
    """
    host = refusal.host
    if host.file_faults:
        return Remedy(f"{host.file_faults[0]}; mend that, and check again")
    for document in host.known.documents.values():
        if document.recoding and document.recoding.is_whole:
            command = fix_command(document.name)
            return Remedy(f"{document.name}: {document.recoding.cause}. To mend it, run:", command)
    return None


def _command_not_run(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if ssh skips KnownHostsCommand because its path is relative or does not exist.

    The command might have given the host's key, so it must be corrected before a pin.
    """
    evidence = refusal.host.evidence
    if not evidence.program or evidence.runs_program:
        return None
    fault = "does not exist" if os.path.isabs(evidence.program) else "is not an absolute path"
    return Remedy(
        f"ssh goes on without KnownHostsCommand, because {evidence.program} {fault}; "
        "correct it in ssh_config, and check again"
    )


def _authority_listed_elsewhere(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if known_hosts has the CA of the server's certificate, but not for this host.

    For example, `@cert-authority *.lan KEY` does not cover `web.example.org`. The advice is to add
    a missing `@cert-authority` marker, to set HostKeyAlias to a name that the certificate and the
    line both cover, or else to add the host to the line.
    """
    certificate, identity, evidence = refusal.key.certificate, refusal.identity, refusal.evidence
    # `vouches` is whether ssh trusts that CA for a host. If it does here, the cause is another.
    if certificate is None or vouches(certificate.authority, identity, evidence):
        return None
    lines = refusal.host.known.holders(certificate.authority)
    if not lines:
        return None
    entry = next((line for line in lines if line.marker == AUTHORITY), lines[0])
    edit = editor_command(entry.file, entry.line)
    if not entry.marker:
        text = f"{entry.place} has the key of the certificate's CA, but as a host's key."
        return Remedy(f"{text} If it is your CA, start that line with {AUTHORITY}:", edit)
    is_unnamed = refusal.host.known.is_unnamed(entry)
    hosts = "a hashed name" if is_unnamed else entry.hosts[:_MAX_NAMES_LENGTH]
    text = f"{entry.place} trusts the certificate's CA, but only for {hosts}."
    # `identity.principal` is the name that ssh requires in the certificate.
    if not is_for(certificate, identity.principal, evidence.policy):
        for name in certificate.principals:
            if vouches(certificate.authority, Identity(name), evidence):
                return Remedy(
                    f"{text} The certificate is for {name}. If that is the host that you mean, "
                    f"add HostKeyAlias {name} for it in ssh_config"
                )
    # Adding the name to the line does not always work: a hashed line can have only one name, and
    # a negation such as `!web` outweighs any name on its line.
    change = f"copy that line, with {identity.principal} in place of its names"
    if names_host(f"{entry.hosts},{identity.principal}", identity.principal):
        change = f"add {identity.principal} to that line's names"
    text += f" If it is this host's CA too, {change}"
    if fault := certificate_fault(certificate, identity, evidence):
        text += f", and replace the certificate, which {fault}"
    return Remedy(f"{text}:", edit)


def _no_certificate_from_authority(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if a trusted CA covers the host, but ssh is shown no certificate from that CA.

    The server may show a plain key, or a certificate from another CA. An impostor would do just
    that, so the advice is to get the certificate, and not to pin the key.
    """
    entry, key, identity = _covering_authority(refusal), refusal.key, refusal.identity
    if entry is None:
        return None
    text = f"{entry.place} expects a certificate from a CA for this host, but"
    # These are the host key algorithms that the server offers, and that sshart knows.
    listed = [name for name in refusal.result.scan.offer.host_keys if name in BY_NAME]
    certificate_algorithms = [name for name in listed if BY_NAME[name].is_certificate]
    if key.certificate:
        text += " the server's is from another CA"
    elif certificate_algorithms:
        return Remedy(
            f"{text} ssh does not ask for the server's. Put {certificate_algorithms[0]} first in "
            "HostKeyAlgorithms for this host in ssh_config"
        )
    else:
        text += " the server shows none"
    request = f"{text}; {_WARNING}. If it is the right server, have that CA issue a certificate"
    return _new_certificate(request, key, identity)


def _covering_authority(refusal: _RefusedHost) -> Entry | None:
    """Return the first `@cert-authority` line whose CA ssh trusts for the host, or None."""
    for name in refusal.identity.names:
        for entry in lines_for(name, refusal.evidence):
            if entry.marker == AUTHORITY and vouches(entry.key, refusal.identity, refusal.evidence):
                return entry
    return None


def _no_file_to_pin_in(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if no pin can be kept, because UserKnownHostsFile is `none` or /dev/null."""
    files = refusal.host.files
    # If ssh does not read the files, the user named them, and UserKnownHostsFile does not matter.
    # Otherwise `own` is UserKnownHostsFile, and a pin goes into its first file.
    if not files.is_read_by_ssh or (files.own and files.own[0] != os.devnull):
        return None
    return Remedy(
        "ssh keeps no keys for this host: name a real file first in its UserKnownHostsFile in "
        "ssh_config, and check again"
    )


def _forge(refusal: _RefusedHost) -> Remedy | None:
    """Return advice if the host is a code hosting service, such as GitHub, whose keys sshart ships.

    If the served key is a published one, the advice is to pin those keys. Otherwise it is a
    warning.
    """
    forge = forge_among(refusal.result.scan.settings.all_names)
    if forge is None:
        return None
    if refusal.key.plain() not in forge.keys:
        return Remedy(
            f"{_WARNING}: this is not one of {forge.origin}. Compare it with that page as it is "
            "today"
        )
    return Remedy(
        f"this is one of the keys that {forge.name} publishes. To pin them, run:",
        (*refusal.host.command("trust"), "--expect", "published"),
    )


def _advise_pin(refusal: _RefusedHost) -> Remedy:
    """Return the advice to get the key's fingerprint from a safe source, and run `sshart trust`.

    It is given when nothing is wrong but that the key is unknown or has changed.
    """
    # The type is named because a pin of another type may not be what ssh asks for.
    text = (
        f"get the fingerprint of its {refusal.key.type.label} key from the server's console or "
        "its owner, unless you have just set it up yourself; then run:"
    )
    if refusal.result.status is Status.CHANGED:
        text = f"{_WARNING}. If it was planned, {text}"
    return Remedy(text, refusal.host.command("trust"))


# The causes in the order in which they are looked for, each with what `sshart trust` may then take.
_CAUSES: tuple[tuple[Callable[[_RefusedHost], Remedy | None], WayOut], ...] = (
    (_unusable_key, WayOut.OTHER),
    (_unreadable_revocation_list, WayOut.OTHER),
    (_revoked, WayOut.OTHER),
    (_leaked, WayOut.OTHER),
    (_failing_command, WayOut.OTHER),
    (_stale_address, WayOut.OTHER),
    (_bad_certificate, WayOut.OTHER),
    (_unread_file, WayOut.OTHER),
    (_command_not_run, WayOut.OTHER),
    (_no_file_to_pin_in, WayOut.OTHER),
    (_forge, WayOut.EXPECTED_KEY),
    (_authority_listed_elsewhere, WayOut.OTHER),
    (_no_certificate_from_authority, WayOut.EXPECTED_KEY),
)


def notes_for(result: HostCheck, host: CheckedHost) -> list[str]:
    """Return the notes that help to understand the verdict on a host that showed a key.

    For a trusted host, they warn where other SSH clients may refuse it. For any other, they say
    where else its key is pinned, which files or lines ssh cannot use, and which files were read.
    """
    assert result.key is not None
    if result.ok:
        return _notes_on_other_clients(result, result.key, host)
    notes = []
    if result.status in (Status.UNKNOWN, Status.CHANGED, Status.CANNOT_TELL):
        notes += _notes_on_other_names(result.key.plain(), result.scan.name, host.known)
    # These are messages on unreadable files, and on lines for this host that ssh cannot use.
    misread = host.file_faults
    for name in result.scan.identity.names:
        misread += host.known.misread(name)
    notes += misread[:_MAX_MISREAD_LINES]
    if result.status is Status.UNKNOWN:
        notes.append(_note_on_files_read(host))
    return notes


def _note_on_files_read(host: CheckedHost) -> str:
    """Return a note that says where an unknown host was looked for, such as "looked in FILE"."""
    read = list(host.known.documents)
    if host.evidence.runs_program:
        read.append("the output of KnownHostsCommand")
    note = f"looked in {', '.join(read)}" if read else "there is no known_hosts file to look in"
    # ssh's defaults include files that hardly anyone has, such as ~/.ssh/known_hosts2. So only the
    # first file is reported as missing.
    main_file = host.files.own[0] if host.files.own else None
    if host.files.is_read_by_ssh and main_file and main_file not in read and not host.file_faults:
        note += f"; {main_file} does not exist"
    return note


def _notes_on_other_names(key: PublicKey, name: str, known: KnownHosts) -> list[str]:
    """Return a note for each line that pins the key for another host than `name`.

    The server may simply be known under another name or address. ssh gives the same hint, in
    other_hostkeys_message in sshconnect.c.
    """
    for_this_host = set(known.named(name))
    others = [e for e in known.holders(key) if not e.marker and e not in for_this_host]
    notes = []
    for entry in others[:MAX_OTHER_NAMES]:
        hosts = "the hashed name" if known.is_unnamed(entry) else ",".join(known.patterns(entry))
        notes.append(f"this key is already pinned for {hosts[:_MAX_NAMES_LENGTH]} at {entry.place}")
    if len(others) > MAX_OTHER_NAMES:
        notes.append(f"and on {len(others) - MAX_OTHER_NAMES:,} more lines")
    return notes


def _notes_on_other_clients(result: HostCheck, key: PublicKey, host: CheckedHost) -> list[str]:
    """Return notes on why SSH libraries and other programs may refuse a host that ssh trusts.

    ssh falls back on the line of `web` for `[web]:2222`, and asks first for a type of key that is
    pinned. Many other clients do neither.
    """
    entry, identity = result.entry, result.scan.identity
    if entry is None:
        return []
    notes = []
    own_entries = lines_for(identity.name, host.evidence.for_key(key, identity))
    # `entry` is the line by which ssh trusts the host, and `identity.name` includes any port.
    if entry not in own_entries:
        notes.append(
            "ssh falls back on the entry without a port; many other clients look only for "
            "[host]:port, and refuse"
        )
    elif not entry.marker:
        pinned = {own.key.name for own in own_entries if not own.marker}
        if unpinned := _unpinned_types(result, pinned):
            notes.append(
                f"the server also offers {', '.join(unpinned)}, for which no key is pinned; "
                "other clients may ask for such a key, and refuse"
            )
    return notes


def _unpinned_types(result: HostCheck, pinned: set[str]) -> list[str]:
    """Return the labels, such as "ECDSA", of the server's key types for which no key is pinned.

    `pinned` has the names of the pinned types, such as "ssh-ed25519". DSA is obsolete, and left
    out.
    """
    served = [BY_NAME[name].key_type for name in result.scan.offer.host_keys if name in BY_NAME]
    labels = [kind.label for kind in served if kind.name not in pinned and kind is not DSA]
    return list(dict.fromkeys(labels))
