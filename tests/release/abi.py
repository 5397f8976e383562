"""Compares the C interface of two installs. Each function returns what broke, or nothing.

The types are read from the debug information of a probe, which points to all that the release's
headers declare and is compiled against each set of headers. So the library needs no -g.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

CC = [*shlex.split(os.environ.get("CC", "cc")), "-std=c11"]
STRICT = ["-Wall", "-Werror"]
FUNCTION = r"\b(fp4_\w+)\((?!\*)"
OBJECT = r"extern [^;(]*\b(fp4_\w+)(?:\[\])?;"
# What a later release may raise. An array's size cannot rise unseen, since its struct grows.
MAY_RISE = re.compile(r"_MAX_|_(COUNT|FORMAT|VERSION)$")


def output(*command: str | Path, source: str = "") -> str:
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def complaints(*command: str | Path, source: str = "") -> str:
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    return f"exit status {result.returncode}\n{result.stdout}{result.stderr}" * (
        result.returncode != 0
    )


def preprocessed(include: Path, option: str = "-P") -> str:
    return output(*CC, "-E", option, f"-I{include}", include / "fp4lab.h")


def declared_symbols(include: Path) -> set[str]:
    text = preprocessed(include)
    not_in_library = {"fp4_plugin_variant", *re.findall(r"static inline [^(]*" + FUNCTION, text)}
    return {*re.findall(FUNCTION, text), *re.findall(OBJECT, text)} - not_in_library


def exported_symbols(library: Path) -> set[str]:
    return {line.split()[0] for line in output("nm", "-DP", "--defined-only", library).splitlines()}


def missing_exports(old: Path, library: Path) -> list[str]:
    return sorted(declared_symbols(old) - exported_symbols(library))


def build_probe(declarations: str, names: list[str], probe: Path) -> str:
    pointers = "".join(f"__typeof__({name}) *probe_{name};\n" for name in names)
    flags = ["-g", "-shared", "-fPIC", "-nostdlib", "-xcpp-output", "-", "-o"]
    return complaints(*CC, *flags, probe, source=declarations + pointers)


def without_later_versions(old: str, new: str) -> str:
    """A descriptor states its version, so later versions may append members to it."""
    pattern = r"(?s)(struct fp4_variant \{.*?;)\s*\};"
    [released] = re.findall(pattern, old)
    return re.sub(
        pattern, lambda now: released + "};" if now[1].startswith(released) else now[0], new
    )


def changed_types(old: Path, new: Path, scratch: Path) -> str:
    """Sizes, offsets, signatures, enum values and the names of members."""
    # Without the counts that end its enums, the release sees appended values as harmless.
    text = re.sub(r",\s*FP4_\w+_COUNT\s*}", "}", preprocessed(old))
    names = sorted(set(re.findall(r"\bfp4_\w+", text)))
    probes = scratch / "old.so", scratch / "new.so"
    return (
        build_probe(text, names, probes[0])
        or build_probe(without_later_versions(text, preprocessed(new)), names, probes[1])
        or complaints("abidiff", "--no-default-suppression", *probes)
        or compile_against(new, "#include <fp4lab.h>\n" + assertions_of_members(probes[0]))
    )


def assertions_of_members(probe: Path) -> str:
    """abidiff takes a new name for harmless, which it is only until a program is recompiled."""
    tree = ElementTree.fromstring(output("abidw", probe))
    facts = [f"{each.get('name')} == {each.get('value')}" for each in tree.iter("enumerator")]
    for struct in tree.iter("class-decl"):
        for member in struct.iter("data-member"):
            place = f"__builtin_offsetof(struct {struct.get('name')}, {member[0].get('name')})"
            facts.append(f"8 * {place} == {member.get('layout-offset-in-bits')}")
    return "".join(f'_Static_assert({fact}, "");\n' for fact in facts if "fp4_" in fact.lower())


def compile_against(include: Path, source: str) -> str:
    return complaints(*CC, *STRICT, f"-I{include}", "-fsyntax-only", "-xc", "-", source=source)


def uses_of(header: Path) -> str:
    """C that compiles only beside the header's macros, with their values, and its prototypes."""
    text = re.sub(r"(?s)/\*.*?\*/|\\\n", "", header.read_text(encoding="utf-8"))
    lines = []
    for name, value in re.findall(r"(?m)^#define (?!\w+_H$)(\w+)(.*)", text):
        lines.append(f"#ifndef {name}\n#error {name} is gone\n#endif")
        if re.fullmatch(r" (INT64_C|[-\d<() ])+", value):
            relation = ">=" if MAY_RISE.search(name) else "=="
            lines.append(f'_Static_assert({name} {relation} {value}, "{name}");')
    code = re.sub(r"(?m)^#.*", "", text)
    for name in sorted(set(re.findall(r"\bfp4_\w+", code))):
        lines.append(f"extern __typeof__({name}) *use_{name};")
    lines += re.findall(r"(?m)^(?!static|typedef)\w[\w *]*\bfp4_\w+\([^;{]*;", code)
    return "\n".join(lines)


def changed_headers(old: Path, new: Path) -> str:
    """Each header can still be included alone, by its path, for what it declared."""
    return "".join(
        compile_against(new, f"#include <{header.relative_to(old)}>\n{uses_of(header)}\n")
        for header in sorted(old.rglob("*.h"))
    )
