"""Fails if the modules of a crate import each other in a circle, or through their crate's root.

Arguments name crates' folders. Without any, every crate is checked.
"""

import graphlib
import re
import sys
from pathlib import Path

PATH = re.compile(r"(?<![\w:])((?:crate|super|self|[a-z_]\w*)(?:::\w+)+)")
USE = re.compile(r"^\s*(pub(?:\([^)]*\))?\s+)?use\s+([^;]+);", re.MULTILINE)


def code_of(file):
    """The file without comments, strings and its own tests."""
    text = re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", file.read_text())[0]
    return re.sub(r"""r#".*?"#|'"'|"(?:\\.|[^"\\])*"|//[^\n]*""", "", text, flags=re.DOTALL)


def expand(tree):
    """`a::{b, c::{d}}` as the paths `a::b` and `a::c::d`."""
    prefixes, current, paths = [""], "", []
    for token in re.findall(r"[{},]|[^{},]+", re.sub(r"\s+as\s+\w+|\s", "", tree) + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + current)
        elif token in "},":
            if current:
                paths.append(prefixes[-1] + current)
            if token == "}":
                prefixes.pop()
        current = "" if token in "{}," else token
    return paths


def modules_of(source):
    modules = {}
    for file in source.rglob("*.rs"):
        steps = file.relative_to(source).with_suffix("").parts
        is_index = steps[-1] == "mod" or steps in [("lib",), ("main",)]
        if steps[-1] != "tests":
            modules[steps[:-1] if is_index else steps] = code_of(file)
    return modules


def target(path, here, modules):
    """The module of this crate that a path leads into, if any."""
    first, *rest = path.split("::")
    if first == "crate":
        module = ()
    elif first in ("self", "super") or (*here, first) in modules:
        module, rest = here, [first, *rest]
    else:
        return None
    for step in rest:
        if step == "super":
            module = module[:-1]
        elif (*module, step) in modules:
            module = (*module, step)
        elif step != "self":
            break
    return module


def name_beside(module, other):
    """A folder counts as one module to those outside it, and its mod.rs as one of those inside."""
    for depth in range(1, len(module) + 1):
        if module[:depth] != other[:depth]:
            return "::".join(module[:depth])
    return "::".join((*module, "mod"))


def problems_of(source):
    modules = modules_of(source)
    imports = {}
    for here, code in modules.items():
        # A re-export is no use of a module.
        paths = [path for public, tree in USE.findall(code) if not public for path in expand(tree)]
        for path in paths + PATH.findall(USE.sub("", code)):
            there = target(path, here, modules)
            if there is None or there == here:
                continue
            if there == ():
                yield f"{'::'.join(here)} imports {path} through the crate's root"
                continue
            importer, imported = name_beside(here, there), name_beside(there, here)
            imports.setdefault(importer, set()).add(imported)
    while True:
        try:
            graphlib.TopologicalSorter(imports).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield "a circle: " + " -> ".join(circle)
            imports[circle[0]].discard(circle[1])


def main():
    crates = [Path(name) for name in sys.argv[1:]] or sorted(Path(__file__).parent.parent.glob("crates/*"))
    problems = [f"{crate.name}: {problem}" for crate in crates for problem in problems_of(crate / "src")]
    print("\n".join(problems) or f"{len(crates)} crates have no module circle")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
