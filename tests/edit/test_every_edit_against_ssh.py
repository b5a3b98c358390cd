"""Every kind of edit, one after another, on generated files. The real ssh is the judge.

For a longer run, set SSHART_RANDOM_EDITS to the number of trials, and SSHART_FIRST_SEED.
"""

import os
import re
from functools import cache
from random import Random

import pytest

import sshart
from sshart import parse_key
from sshart.keys import types
from sshart.known_hosts.names import HashedName, is_hash_of
from sshart.operations.hosts_tidy import Tidy
from sshart.ssh_config.host_list import as_host_list
from sshart.ssh_config.ssh import Ssh
from sshart.system.threads import Watch
from tests.support import LEAKED, fresh_key, program, run, write
from tests.support.canned import verdict_on

TRIALS = int(os.environ.get("SSHART_RANDOM_EDITS", 6))
FIRST_SEED = int(os.environ.get("SSHART_FIRST_SEED", 0))
# These have found faults that few others do.
HARD_SEEDS = [
    49,
    335,
    5012,
    5088,
    6298,
    6766,
    6953,
    7850,
    8003,
    910008,
    910045,
    910070,
    910258,
    930165,
]
NAMES = ["a.invalid", "[a.invalid]:2222", "b.invalid", "[b.invalid]:2222"]
PATTERNS = ["*", "a.*", "?.invalid", "[*.invalid]:2222", "[a.invalid]:*", "*,!b.invalid"]
PATTERNS += [
    "a.invalid,b.invalid",
    "b.invalid,[b.invalid]:2222",
    "A.INVALID",
    "a.invalid,?.invalid",
]
CA, REVOKED = "@cert-authority", "@revoked"


def bare(name):
    return name.strip("[]:2")


def matches(field, name):
    """Whether a line with this host field is loaded for the name."""
    if field.startswith("|"):
        return is_hash_of(field, name)
    hits = [
        pattern
        for pattern in field.lower().split(",")
        if re.fullmatch(
            re.escape(pattern.lstrip("!")).replace(r"\*", ".*").replace(r"\?", "."), name
        )
    ]
    return bool(hits) and not any(pattern.startswith("!") for pattern in hits)


class World:
    """Two user files, a global one and perhaps one for b.invalid alone, and ssh's view of them."""

    def __init__(self, random, folder, served, command, authority, certificate):
        self.random, self.folder, self.served = random, folder, served
        self.keys = [served, fresh_key(1), fresh_key(2, types.ECDSA[256])]
        self.keys += [LEAKED] if random.random() < 0.15 else []
        self.authority, self.certificate = authority, certificate
        self.first, self.second, self.system, self.own = files = [
            folder / name for name in ("first", "second", "global", "b.invalid.hosts")
        ]
        self.files, self.has_own_file = files, random.random() < 0.3
        self.hashed_share = random.choice([0, 0, 0.3, 0.8])
        own = ["Host b.invalid", f"UserKnownHostsFile {self.own}"] if self.has_own_file else []
        self.config = write(
            folder / "config",
            *own,
            "Host *",
            f"UserKnownHostsFile {self.first} {self.second}",
            f"GlobalKnownHostsFile {self.system}",
            f"HashKnownHosts {random.choice(['no', 'no', 'yes'])}",
            "CheckHostIP no",
            f"ProxyCommand {' '.join(command)}",
        )
        for file, most in zip(files, (5, 2, 1, 3 if self.has_own_file else 0), strict=True):
            end = random.choice(["\n", "\n", "\r\n"])
            text = "".join(
                " ".join(self.line()).strip() + end for _ in range(random.randint(0, most))
            )
            if text:
                file.write_bytes((text.rstrip() if random.random() < 0.2 else text).encode())
        self.system_text = self.texts()[self.system].decode()
        self._verdict = cache(lambda key, name, _: verdict_on(key, name, *self.files_for(name)))

    def line(self):
        random = self.random
        field = random.choice(NAMES * 4 + PATTERNS)
        if field in NAMES and random.random() < self.hashed_share:
            field = str(HashedName.of(field))
        marker = random.choice([""] * 10 + [CA, REVOKED])
        return marker, field, self.authority if marker == CA else random.choice(self.keys)

    def files_for(self, name):
        is_apart = self.has_own_file and bare(name) == "b.invalid"
        return [self.own, self.system] if is_apart else [self.first, self.second, self.system]

    def texts(self):
        return {file: file.read_bytes() if file.exists() else b"" for file in self.files}

    def show(self, step):
        """For the report of a failure."""
        print(f"== before {step}")
        for file, text in self.texts().items():
            print(
                *(f"{file.name}: {line}\n" for line in text.decode().splitlines()), sep="", end=""
            )

    def verdicts(self):
        """A CA counts as trusted where its certificate is."""
        texts, shown = self.texts(), {self.authority: self.certificate}
        return {
            (name, key): self._verdict(
                shown.get(key, key), name, tuple(texts[file] for file in self.files_for(name))
            )
            for name in NAMES
            for key in (*self.keys, self.authority)
        }

    def trusted(self):
        return {pair for pair, verdict in self.verdicts().items() if verdict == "trusted"}

    def lines_for(self, name):
        """The marker, host field and key of each line that ssh loads for the name."""
        texts = self.texts()
        for file in self.files_for(name):
            for line in texts[file].decode().splitlines():
                found = re.match(r"(?:(@\S+) )?([^#\s]\S*) (\S+ \S+)", line)
                if found and matches(found[2], name):
                    yield found[1] or "", found[2], found[3]

    def is_revoked(self, name, key, more=()):
        lines = [line for each in {name, bare(name)} for line in (*self.lines_for(each), *more)]
        return any(marker == REVOKED and other == key for marker, _, other in lines)

    def target(self, name):
        return name if name == bare(name) else f"{bare(name)}:2222"


def is_one_name(field):
    return not set(field) & set("*?")


# Each edit gives a function that plans it, and one that checks its aim after it has exited 0.


def add(world, **how):
    lines = [world.line() for _ in range(world.random.choice([1, 1, 2]))]
    source = write(world.folder / "source", *(" ".join(line).strip() for line in lines))
    print(source.read_text())
    covered = {
        (name, key)
        for marker, field, key in lines
        for name in NAMES
        if marker != REVOKED and matches(field, name)
    }
    # A pattern or a hash goes to the usual file, which a host with its own file does not read.
    has_plain_names = all(is_one_name(field) and field[0] != "|" for _, field, _ in lines)
    given = {
        (name, key)
        for name, key in covered
        if has_plain_names or world.first in world.files_for(name)
        if not world.is_revoked(name, key, lines)
    }
    pinned = {name for name, key in covered if key != world.authority}
    revokes = any(marker == REVOKED for marker, _, _ in lines)
    is_unsound = any(
        key == LEAKED or any(world.is_revoked(name, key, lines) for name in NAMES)
        for marker, _, key in lines
        if marker != REVOKED
    )
    known = {
        name
        for name in NAMES
        if any(line[0] != REVOKED for each in (name, bare(name)) for line in world.lines_for(each))
    }
    is_hidden = any(not is_one_name(field) or field[0] == "|" for _, field, _ in lines)
    is_hidden |= b"|1|" in b"".join(world.texts().values())
    old_lines = {name: list(world.lines_for(name)) for name in NAMES}

    def plan():
        planned = sshart.plan_add(source, config=world.config, **how)
        is_rekeying = not how and (
            is_hidden or any(bare(n) in pinned or n in pinned for n in known)
        )
        # An old key cannot always be taken from just the hosts that a pattern is for.
        is_by_pattern = how.get("replace") and not all(is_one_name(f) for _, f, _ in lines)
        # Nor can a wildcard's key be revoked for a host, and be given to one of its ports.
        is_by_pattern = is_by_pattern or (
            how.get("replace")
            and any(
                other == key and not is_one_name(field)
                for name, key in covered
                for _, field, other in old_lines[bare(name)]
                if name != bare(name)
            )
        )
        # Only --keep adds a hash whose name is unknown: it may be any host's.
        is_unnamed = not how.get("keep") and any(field[0] == "|" for _, field, _ in lines)
        refusals = [r for r in planned.refusals if not (is_unnamed and "name is hashed" in r)]
        assert not refusals or is_unsound or is_rekeying or is_by_pattern, refusals
        return planned

    def check(before, after):
        assert given <= after
        for name, key in after - before:
            assert (name, key) in covered or (bare(name), key) in covered
            # A hashed line for another port of a known host cannot be recognised.
            is_new_port = name != bare(name) and any(field[0] == "|" for _, field, _ in lines)
            # Nor can a port that only a hashed CA's line knows.
            pins_and_authorities = [line for line in old_lines[name] if line[0] != REVOKED]
            is_new_port |= (
                name != bare(name)
                and bare(name) not in known
                and all(
                    marker == CA and field[0] == "|" for marker, field, _ in pins_and_authorities
                )
            )
            is_hosts_key = any(line[::2] == ("", key) for line in old_lines[bare(name)])
            assert how or key == world.authority or name not in known or is_new_port or is_hosts_key
        if how.get("keep") and not revokes:
            assert {(n, k) for n, k in before - after if n == bare(n) or not is_hidden} == set()
        for name in pinned & {name for name, _ in given} if how.get("replace") else ():
            assert {(n, k) for n, k in after if n == name and k != world.authority} <= covered

    return plan, check


def add_replace(world):
    return add(world, replace=True)


def add_keep(world):
    return add(world, keep=True)


def remove(world):
    name, key = world.random.choice(NAMES), world.random.choice([None, *world.keys])

    def check(before, after):
        for marker, field, other in world.lines_for(name):
            assert marker == REVOKED or not is_one_name(field) or key not in (None, other)
        assert all(name in (each, bare(each)) for each, _ in before ^ after)

    return lambda: sshart.plan_remove([world.target(name)], key=key, config=world.config), check


def remove_key(world):
    key = world.random.choice([*world.keys, world.authority])

    def check(before, after):
        assert {other for _, other in before - after} <= {key}
        assert key not in {other for _, other in after}

    return lambda: sshart.plan_remove(key=key, config=world.config), check


def revoke(world):
    key = world.random.choice([*world.keys[1:], world.authority])

    def check(before, after):
        assert after == {(name, other) for name, other in before if other != key}
        assert all(world.is_revoked(name, key) for name in NAMES)

    return lambda: sshart.plan_revoke(key, config=world.config), check


def hash_names(world):
    def check(before, after):
        assert before == after

    return lambda: sshart.plan_hash(config=world.config), check


def fix(world):
    def plan():
        files = [file for file in (world.first, world.second) if file.exists()]
        fixes = sshart.plan_fixes(files, config=world.config) if files else []
        return sshart.Plan(fixes, fixes[0].shifts if fixes else [])

    def check(before, after):
        assert {key for _, key in before ^ after} <= {LEAKED}

    return plan, check


def tidy(world):
    """The safe fixes, and one of the keys that compete dropped in each conflict."""
    dropped, side = set(), world.random.choice([0, 1])

    def plan():
        if not (world.first.exists() or world.second.exists()):
            return sshart.Plan()
        ssh, is_first_run = Ssh(world.config), not dropped
        sitting = Tidy([], as_host_list([]), ssh, Watch(), live=False, timeout=60, jobs=1)
        for _, (finding, *_) in sitting.cases() if is_first_run else ():
            if finding.pair:
                sitting.drop_key(finding, side)
                key = str(finding.pair[side].key)
                dropped.update((name, key) for name in finding.hosts)
        return sitting.plan()

    def check(before, after):
        for name, key in dropped & before:
            own_lines = [line for line in world.lines_for(name) if line[1] == name]
            assert (
                ("", name, key) not in own_lines or name in world.system_text or world.has_own_file
            )
        assert {key for _, key in before - after} <= {LEAKED, *(key for _, key in dropped)}

    return plan, check


def check_shifts(world, plan, before, after):
    """The gains and losses that the preview gives are ssh's."""
    lines = [line for fix in plan.fixes for c in fix.changes for line in (c.old, *c.new)]
    vague = {line.removeprefix(REVOKED).split()[0] for line in lines if line} - set(NAMES)
    moves = {(name, key, (name, key) in after) for name, key in before ^ after}
    told = {(shift.name, str(shift.key), shift.gains) for shift in plan.shifts}
    for name, key, gains in moves:
        fields = [field for field, *move in told if move == [key, gains]]
        is_told = any(matches(field, each) for field in fields for each in (name, bare(name)))
        # No line names each port that a pattern or a hash parts from the keys of port 22.
        falls_back = name != bare(name) and any(matches(field, name) for field in vague)
        is_doubted = any(f"{parse_key(key).fingerprint()} covers" in n for n in plan.notes)
        assert is_told or falls_back or is_doubted, (name, key, gains, told)
    # Tidy and --fix judge the usual files as named ones, so for a host that reads others too.
    judged = NAMES[:2] if world.has_own_file else NAMES
    assert {move for move in told if move[0] in judged} <= moves


def carry_out(world, edit):
    make_plan, check = edit(world)
    texts, before, plan = world.texts(), world.trusted(), make_plan()
    assert world.texts() == texts
    if plan.refusals:
        assert edit in (add, add_keep, add_replace), plan.refusals
        assert not plan.fixes
        return
    plan.apply()
    world.show("the check")
    after = world.trusted()
    check_shifts(world, plan, before, after)
    if not plan.shortfalls:
        check(before, after)
        again = make_plan()
        # A hashed source may have lost the plain line by which its name was told.
        if edit is not add_replace or "|" not in (world.folder / "source").read_text():
            assert not (again.fixes or again.refusals)


def pin(world, keep):
    name, texts, before = world.random.choice(NAMES), world.texts(), world.trusted()
    print("pin", name, keep)
    options = {"config": world.config, "pin": True, "keep": keep, "timeout": 60}
    (result,) = sshart.check([world.target(name)], expect=world.served, **options)
    if not result.ok:
        assert world.texts() == texts
        assert world.is_revoked(name, world.served), result.reason
        return
    after, pinned = world.trusted(), world.texts()
    assert (name, world.served) in after
    assert all(name in (each, bare(each)) for each, _ in before ^ after)
    assert {key for _, key in after - before} <= {world.served}
    if keep:
        assert before <= after
    elif (name, world.served) not in before:
        assert {key for each, key in after if each == name} <= {world.served, world.authority}
    sshart.check([world.target(name)], expect=world.served, **options)
    assert world.texts() == pinned


@pytest.fixture
def world(seed, keyring, servers, tmp_path):
    host, authority, certified = (keyring(name=name) for name in ("host", "ca", "certified"))
    copy = write(tmp_path / "certified.pub", certified.public)
    signing = ["-s", authority.path, "-h", "-I", "test", "-n", "a.invalid,b.invalid", copy]
    assert run(program("ssh-keygen"), *signing).code == 0
    certificate = " ".join((tmp_path / "certified-cert.pub").read_text().split()[:2])
    command = servers.sshd_command(host)
    return World(Random(seed), tmp_path, host.public, command, authority.public, certificate)


@pytest.mark.parametrize("seed", sorted({*range(FIRST_SEED, FIRST_SEED + TRIALS), *HARD_SEEDS}))
def test_each_edit_meets_its_aim_tells_its_effect_and_is_undone(world):
    edits = [add, add_replace, add_keep, remove, remove_key, revoke, hash_names, fix, tidy]
    history = []
    for edit in world.random.sample([*edits, "pin", "pin --keep"], 6):
        texts = world.texts()
        world.show(getattr(edit, "__name__", edit))
        if isinstance(edit, str):
            pin(world, keep="--keep" in edit)
        else:
            carry_out(world, edit)
        if world.texts() != texts:
            history.append(texts)
    for texts in reversed(history):
        world.show("undo")
        before, plan = world.trusted(), sshart.plan_undo(config=world.config)
        plan.apply()
        assert (world.texts(), list(plan.shortfalls)) == (texts, [])
        world.show("the end")
        check_shifts(world, plan, before, world.trusted())
