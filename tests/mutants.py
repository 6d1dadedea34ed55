"""Makes small changes to the code that decides who gets in, and counts those that a test notices.

The changes are mutmut's, and two more. `mutmut run` itself would pass over properties, constants,
the defaults of fields and whatever stands inside `len` and `isinstance`, so its operators are
applied here to whole modules. Each mutant lives only in the memory of a process of its own.

    python -m tests.mutants [module ...]
"""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from difflib import ndiff
from importlib.util import find_spec, module_from_spec
from multiprocessing import get_context
from pathlib import Path

import cv2
import libcst as cst
import libcst.matchers as m
import pytest
from hypothesis import HealthCheck, Phase, settings
from mutmut.mutation.mutators import mutation_operators

from fvdevice.access.matcher import warm_up

LEAST_KILLED = 0.95
TESTS = {
    "fvdevice.access.adaptation": "tests/access/test_adaptation.py",
    "fvdevice.access.evidence": "tests/access/test_evidence.py",
    "fvdevice.access.lockout": "tests/access/test_lockout.py",
    "fvdevice.access.machine": "tests/access/test_machine.py",
    "fvdevice.access.matcher": "tests/access/test_matcher.py",
    "fvdevice.access.threshold": "tests/access/test_threshold.py",
    "fvdevice.access.trend": "tests/access/test_adaptation.py",
    "fvdevice.access.window": "tests/access/test_window.py",
    "fvdevice.api.rule": "tests/api/test_rule.py",
    "fvdevice.people.admission": "tests/people/test_admission.py",
    "fvdevice.people.clock": "tests/people/test_clock.py",
}
DECIDES_NOTHING = (
    m.Annotation()
    | m.Assign(value=m.Subscript(m.Name("Literal") | m.Name("tuple")))  # a name for a type
    | m.Decorator()
    | m.FunctionDef(m.Name("warm_up"))
)
FORK = get_context("fork")


@dataclass(frozen=True)
class Mutant:
    module: str
    code: str


def source_of(module):
    return Path(find_spec(module).origin).read_text()


def mutants_of(module):
    tree = cst.parse_module(source_of(module))
    codes = [tree.deep_replace(old, new).code for old in nodes(tree) for new in changes(old)]
    return [Mutant(module, code) for code in dict.fromkeys(codes) if compiles(code)]


def nodes(node):
    if not m.matches(node, DECIDES_NOTHING):
        yield node
        for child in node.children:
            yield from nodes(child)


def changes(node):
    for kind, _, operator in mutation_operators:
        if isinstance(node, kind):
            yield from operator(node)
    if m.matches(node, m.Name("min") | m.Name("max")):
        yield cst.Name("min" if node.value == "max" else "max")
    if isinstance(node, cst.If):
        yield node.with_changes(test=cst.Name("False"))


def compiles(code):
    try:
        compile(code, "mutant", "exec")
    except SyntaxError:
        return False
    return True


def run_tests(mutant, quiet):
    """Takes over the process, and exits as pytest does."""
    if quiet:
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    for name in list(sys.modules):  # whatever may hold on to the original
        if name.startswith(("fvdevice.access", "fvdevice.api", "fvdevice.people")):
            del sys.modules[name]
    spec = find_spec(mutant.module)
    module = sys.modules[spec.name] = module_from_spec(spec)
    exec(compile(mutant.code, spec.origin, "exec"), vars(module))
    options = ["-qx", "--noconftest", "--disable-plugin-autoload", "-p", "pytest_timeout"]
    options += ["-p", "no:cacheprovider", "--tb=no" if quiet else "--tb=short"]
    sys.exit(pytest.main([*options, TESTS[mutant.module]]))


def passes(mutant, quiet=True):
    process = FORK.Process(target=run_tests, args=(mutant, quiet))
    process.start()
    process.join()
    if process.exitcode not in (0, 1, 2):  # passed, failed, or could not be imported
        raise RuntimeError(f"The tests of {mutant.module} ended with status {process.exitcode}.")
    return process.exitcode == 0


def describe(mutant):
    lines = list(ndiff(source_of(mutant.module).splitlines(), mutant.code.splitlines()))
    changed = [line for line in lines if line[0] in "+-"]
    heading = f"{mutant.module.replace('.', '/')}.py:{lines.index(changed[0]) + 1}"
    return "\n    ".join([heading, *(f"{line[0]} {line[1:].strip()}" for line in changed)])


def main(modules):
    cv2.setNumThreads(0)  # its threads would not survive a fork
    warm_up()
    seeded = {"derandomize": True, "deadline": None, "database": None}
    settings.register_profile(
        "mutants",
        **seeded,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=HealthCheck,
    )
    settings.load_profile("mutants")
    mutants = []
    for module in modules:
        if not passes(Mutant(module, source_of(module)), quiet=False):
            sys.exit(f"The tests of {module} fail without any mutation.")
        if not (made := mutants_of(module)):
            sys.exit(f"No mutants were made of {module}.")
        mutants += made
    print(f"Trying {len(mutants)} mutants. These survive:", flush=True)
    total, killed = Counter(mutant.module for mutant in mutants), Counter()
    with ProcessPoolExecutor(mp_context=FORK) as pool:
        for mutant, survived in zip(mutants, pool.map(passes, mutants), strict=True):
            killed[mutant.module] += not survived
            if survived:
                print(describe(mutant), flush=True)
    for module in modules:
        print(f"{killed[module]:5} of {total[module]:4}  {module}")
    score = killed.total() / total.total()
    print(f"{killed.total():5} of {total.total():4}  killed: {score:.1%}")
    if score < LEAST_KILLED:
        sys.exit(f"At least {LEAST_KILLED:.0%} must be killed.")


if __name__ == "__main__":
    main(sys.argv[1:] or list(TESTS))
