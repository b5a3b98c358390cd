"""Measure how many mistakes the vectors expose, by making mistakes in sshart's own code.

    pip install cosmic-ray
    python scripts/mutate_vectors.py [--seed N] [FILE...]

cosmic-ray makes the mutants, and the vectors are their only tests. A mutant that survives is run on
generated inputs. If it answers one otherwise than sshart does, the vectors have missed a mistake,
and it is printed with that input. If not, it is taken to change no answer, and is not counted.
"""

import argparse
import difflib
import importlib
import json
import multiprocessing
import os
import resource
import signal
import sys
from collections import Counter
from importlib.machinery import SourceFileLoader
from pathlib import Path

import parso
from cosmic_ray.ast import ast_nodes
from cosmic_ray.plugins import get_operator, operator_names
from vectors.generated import generated_inputs

ROOT = Path(__file__).resolve().parents[1]
TARGETS = [
    *("art/walk.py", "art/picture.py", "art/styles.py"),
    *("keys/wire.py", "keys/decode.py", "keys/types.py", "keys/signatures.py"),
    *("known_hosts/names.py", "known_hosts/lines.py", "known_hosts/collection.py"),
    *("trust/judge.py", "trust/negotiation.py"),
]
FILES = ("pictures.json", "keys.json", "authorized_keys.json", "known_hosts.json")
GENERATED = 6000
SECONDS, MEMORY = 30, 4 << 30
# The tool swaps each operator with eleven others. Nobody writes `**` for `+`, and counting such
# mutants would flatter the score. So only these swaps of arithmetic are made.
LIKELY_SWAPS = (
    *("Add_Sub", "Sub_Add", "Mul_Add", "FloorDiv_Mul", "Mod_FloorDiv"),
    *("LShift_RShift", "RShift_LShift", "BitAnd_BitOr", "BitOr_BitAnd"),
)
LEFT_OUT = (
    "Variable",
    "NoOp",
    "Eq_Is",
    "Lt_Is",
    "Gt_Is",
    "E_Is",
    "Is_Lt",
    "Is_Gt",
    "IsNot_Lt",
    "IsNot_Gt",
)


def operators():
    for name in operator_names():
        is_unlikely_swap = "BinaryOperator" in name and not name.endswith(LIKELY_SWAPS)
        if not is_unlikely_swap and not any(word in name for word in LEFT_OUT):
            yield get_operator(name)()


def is_annotation(node):
    while node.parent:
        before = node.get_previous_sibling()
        is_type = node.parent.type in ("tfpdef", "annassign") and before == ":"
        if is_type or before == "->":
            return True
        node = node.parent
    return False


def mutants_of(path, lines_run):
    """Yield the text of each mutant of a file whose change is on a line that some input runs."""
    text = path.read_text("utf-8")
    rows = text.splitlines(keepends=True)

    def offset(position):
        return sum(map(len, rows[: position[0] - 1])) + position[1]

    all_operators = list(operators())
    for node in ast_nodes(parso.parse(text)):
        for operator in all_operators:
            for index, (start, _) in enumerate(operator.mutation_positions(node)):
                if (str(path), start[0]) in lines_run and not is_annotation(node):
                    # The operator may change the node in place, so it gets one from a fresh tree.
                    fresh = parso.parse(text).get_leaf_for_position(
                        (node.start_pos[0], node.start_pos[1] + 1)
                    )
                    while (fresh.type, fresh.end_pos) != (node.type, node.end_pos):
                        fresh = fresh.parent
                    mutated = operator.mutate(fresh, index)
                    begin = offset(node.get_start_pos_of_prefix())
                    yield (
                        text[:begin]
                        + (mutated.get_code() if mutated else "")
                        + text[offset(node.end_pos) :]
                    )


def fresh_sshart():
    """Import sshart anew, and return the module that gives its answers."""
    for name in [name for name in sys.modules if name.startswith(("sshart", "vectors.answers"))]:
        del sys.modules[name]
    return importlib.import_module("vectors.answers")


def answer_or_error(ours, test):
    try:
        return ours.answer(test)
    except Exception as error:
        return type(error).__name__


def answers_and_lines(tests):
    """Return sshart's answer to each test, and the lines of its code that those run."""
    lines = set()

    def trace(frame, *_):
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return trace if "sshart" in frame.f_code.co_filename else None

    sys.settrace(trace)
    ours = fresh_sshart()
    answers = [answer_or_error(ours, test) for test in tests]
    sys.settrace(None)
    return answers, lines


def try_mutant(path, text):
    """Return the mutant's fate, and the input on which it differs if the vectors missed it."""
    original = SourceFileLoader.get_code

    def get_code(loader, name):
        return compile(text, path, "exec") if loader.path == str(path) else original(loader, name)

    SourceFileLoader.get_code = get_code
    try:
        ours = fresh_sshart()
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    except Exception:
        return "does not import", None
    for test in VECTORS:
        answer = answer_or_error(ours, test)
        if isinstance(answer, str) or ours.differences(test, answer):
            return "killed", None
    for test, expected in zip(INPUTS, ANSWERS[len(VECTORS) :], strict=True):
        if (answer := answer_or_error(ours, test)) != expected:
            return "missed", (test, expected, answer)
    return "changes no answer", None


def in_a_child(mutant):
    """Try a mutant in a process of its own. One that never ends, or eats memory, is killed."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    if (child := os.fork()) == 0:
        signal.alarm(SECONDS)
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        sender.send(try_mutant(*mutant))
        os._exit(0)
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return "killed", None
    finally:
        os.waitpid(child, 0)


def print_miss(path, text, evidence):
    changed = difflib.unified_diff(
        path.read_text("utf-8").split("\n"), text.split("\n"), n=0, lineterm=""
    )
    print(f"missed in {path.name}", *list(changed)[2:], sep="\n")
    for title, value in zip(("input", "sshart", "mutant"), evidence, strict=True):
        print(f"  {title}: {json.dumps(value)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="that of the generated inputs")
    parser.add_argument("files", nargs="*", default=TARGETS)
    arguments = parser.parse_args()
    tests = {
        name: json.loads((ROOT / "fixtures/vectors" / name).read_bytes())["tests"] for name in FILES
    }
    # Taking the files in turns kills most mutants within the first few tests.
    VECTORS = sorted(
        (test for each in tests.values() for test in each), key=lambda test: test["id"][::-1]
    )
    INPUTS = generated_inputs(tests, GENERATED, arguments.seed)
    ANSWERS, lines_run = answers_and_lines(VECTORS + INPUTS)
    total = Counter()
    with multiprocessing.get_context("fork").Pool() as pool:
        for path in (ROOT / "sshart" / name for name in arguments.files):
            mutants = [(path, text) for text in dict.fromkeys(mutants_of(path, lines_run))]
            fates = pool.map(in_a_child, mutants, chunksize=1)
            for mutant, (fate, evidence) in zip(mutants, fates, strict=True):
                if fate == "missed":
                    print_miss(*mutant, evidence)
            counts = Counter(fate for fate, _ in fates)
            print(f"{path.name}: {dict(counts)}", flush=True)
            total += counts
    changing = total["killed"] + total["missed"]
    print(f"The vectors kill {total['killed']} of the {changing} that change an answer.")
