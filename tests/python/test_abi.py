"""Holds the binding against the headers, through the C compiler."""

import ctypes
import enum
import gc
import os
import re
import subprocess
import sys

import pytest
import voxlace
from voxlace import _abi, errors
from voxlace._abi.prototypes import PROTOTYPES, STATUS

# A letter for how a value is passed, and its size. Enumerations and int32 are alike.
PRELUDE = r"""
#include <cstdio>
#include <string>
#include <type_traits>
#include "voxlace/voxlace.h"
template <class T> std::string kind() {
  if constexpr (std::is_void_v<T>) return "void";
  else if constexpr (std::is_same_v<T, vlx_status>) return "status";
  else if constexpr (std::is_array_v<T>)
    return kind<std::remove_extent_t<T>>() + "x" + std::to_string(std::extent_v<T>);
  else return (std::is_pointer_v<T> ? "p" : std::is_floating_point_v<T> ? "f"
               : std::is_class_v<T> ? "s" : std::is_unsigned_v<T> && sizeof(T) > 1 ? "u" : "i") +
              std::to_string(sizeof(T));
}
template <class F> struct Call;
template <class R, class... A> struct Call<R(A...)> {
  static std::string text() { return (kind<R>() + ... + (" " + kind<A>())); }
};
template <class R, class... A> struct Call<R(A..., ...)> : Call<R(A...)> {};
#define SHOW(name, text) std::printf("%s=%s\n", name, (text).c_str());
#define VALUE(x) SHOW(#x, std::to_string((long long)(x)))
#define STRUCT(s) SHOW(#s, kind<s>())
#define FIELD(s, f) SHOW(#s "." #f, std::to_string(offsetof(s, f)) + " " + kind<decltype(s::f)>())
#define FUNCTION(f) SHOW(#f, Call<decltype(f)>::text())
"""


def kind(ctype):
    if ctype is None or ctype is STATUS:
        return "status" if ctype else "void"
    if issubclass(ctype, ctypes.Array):
        return f"{kind(ctype._type_)}x{ctype._length_}"
    code = getattr(ctype, "_type_", None)
    if issubclass(ctype, ctypes.Structure):
        letter = "s"
    elif not isinstance(code, str) or code in "Pz":
        letter = "p"
    else:
        letter = "f" if code in "fd" else "u" if code in "HILQ" else "i"
    return f"{letter}{ctypes.sizeof(ctype)}"


def bound(base):
    """The binding's classes by their names in C."""
    return {
        "vlx" + re.sub("[A-Z]", r"_\g<0>", name).lower(): value
        for name, value in vars(_abi).items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
    }


@pytest.fixture(scope="module")
def headers(root):
    paths = [path for path in (root / "include/voxlace").glob("*.h") if path.name != "backend.h"]
    return re.sub("//.*", "", "".join(path.read_text() for path in paths))


@pytest.fixture(scope="module")
def enums(headers):
    found = re.findall(r"typedef enum (\w+) \{(.*?)\}", headers, re.S)
    return {name: re.findall(r"VLX_\w+", body) for name, body in found}


@pytest.fixture(scope="module")
def compiled(root, headers, enums, tmp_path_factory):
    """What the compiler says of everything that the headers declare, by category."""
    lines = {"structs": [], "functions": [], "limits": [], "members": []}
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", headers, re.S):
        fields = [re.search(r"\(\*(\w+)\)|(\w+)(\[.*\])?$", item) for item in body.split(";")[:-1]]
        lines["structs"] += [f"STRUCT({name})", *(f"FIELD({name}, {f[1] or f[2]})" for f in fields)]
    for name in re.findall(r"^VLX_API [^;]*?(vlx_\w+)\(", headers, re.M):
        lines["functions"].append(f"FUNCTION({name})")
    for name in re.findall(r"#define (VLX_\w+) +[(\d]", headers):
        lines["limits"].append(f"VALUE({name})")
    lines["members"] = [f"VALUE({member})" for members in enums.values() for member in members]
    body = 'std::puts("--");\n'.join("\n".join(part) for part in lines.values())
    program = tmp_path_factory.mktemp("abi") / "layout"
    command = ["c++", "-std=c++17", f"-I{root}/include", "-xc++", "-", "-o", program]
    subprocess.run(command, input=f"{PRELUDE}int main() {{{body}}}", text=True, check=True)
    parts = subprocess.check_output([program], text=True).split("--\n")
    return {
        category: dict(line.split("=") for line in part.splitlines())
        for category, part in zip(lines, parts, strict=True)
    }


def test_structs_have_the_compilers_layout(compiled):
    ours = {}
    for name, struct in bound(ctypes.Structure).items():
        ours[name] = kind(struct)
        for field, ctype in struct._fields_:
            ours[f"{name}.{field.rstrip('_')}"] = f"{getattr(struct, field).offset} {kind(ctype)}"
    assert ours == compiled["structs"]


def test_functions_have_the_compilers_signatures(compiled):
    ours = {name: " ".join(map(kind, types)) for name, types in PROTOTYPES.items()}
    assert ours == compiled["functions"]


def test_enumerations_have_the_compilers_values(compiled, enums):
    ours = bound(enum.IntEnum)
    assert ours.keys() == enums.keys()
    for name, members in enums.items():
        for theirs, member in zip(members, ours[name], strict=True):
            assert theirs.endswith(f"_{member.name}")
            assert int(compiled["members"][theirs]) == member


def test_limits_have_the_compilers_values(compiled):
    ours = {f"VLX_{name}": str(value) for name, value in vars(_abi).items() if type(value) is int}
    assert ours == compiled["limits"]


def test_the_library_has_every_function(headers):
    assert [name for name in PROTOTYPES if not hasattr(_abi.lib, name)] == []
    assert f'VLX_VERSION "{voxlace.__version__}"' in headers


def test_a_status_becomes_an_exception_with_the_message():
    with pytest.raises(errors.ArgumentError, match="99 spatial dimensions") as raised:
        _abi.lib.vlx_key_make(99, None, None, _abi.Key())
    assert isinstance(raised.value, ValueError)


def test_an_owner_is_destroyed_last_even_in_a_cycle():
    destroyed = []

    def handle(number, owner=None):
        def create(out):
            out._obj.value = number

        return _abi.Handle(create, destroyed.append, owner=owner)

    cycle = [handle(1)]
    cycle += [handle(2, cycle[0])]
    cycle += [handle(3, cycle[1]), cycle]
    del cycle
    gc.collect()
    assert destroyed == [3, 2, 1]


def test_a_missing_library_is_named(tmp_path):
    environment = {**os.environ, "VOXLACE_LIBRARY": str(tmp_path / "absent.so")}
    command = [sys.executable, "-c", "import voxlace"]
    failed = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert re.search("ImportError: .*absent.so.*pip install -e", failed.stderr)
