import ctypes
import os
import shlex
import subprocess

from support import ROOT

from fp4lab import _structs


def test_every_struct_and_enum_is_as_in_its_header():
    facts = {"FP4_UNSCALED": _structs.UNSCALED, "FP4_MULTIPLIES": _structs.MULTIPLIES}
    facts["FP4_DIVIDES"] = _structs.DIVIDES
    for names in (_structs.FORMATS, _structs.FLOAT_TYPES):
        facts |= {f"FP4_{name.upper()}": i for i, name in enumerate(names)}
    for name, struct in vars(_structs).items():
        if name.startswith("fp4_"):
            facts[f"sizeof({name})"] = ctypes.sizeof(struct)
            for field, _ in struct._fields_:
                facts[f"offsetof({name}, {field})"] = getattr(struct, field).offset
                facts[f"sizeof((({name} *)0)->{field})"] = getattr(struct, field).size
    assert len(facts) > 100
    source = '#include <stddef.h>\n#include "fp4lab.h"\n'
    source += "".join(f'_Static_assert({c} == {value}, "{c}");\n' for c, value in facts.items())
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-fsyntax-only", f"-I{ROOT}", "-xc", "-"]
    result = subprocess.run(compiler, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
