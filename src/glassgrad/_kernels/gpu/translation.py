"""Turns the instructions that tracing writes, for one lane, into CUDA C++.

Integers are unsigned, and are converted for the few instructions in which the sign counts.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from glassgrad._kernels.builder.entry import Unsupported

_SIGNED = {"i8": "signed char", "i16": "short", "i32": "int", "i64": "long long"}
TYPES = {name: f"unsigned {kind.removeprefix('signed ')}" for name, kind in _SIGNED.items()}
TYPES |= {"i1": "bool", "half": "unsigned short", "float": "float", "double": "double"}

HALVES = """
#ifdef __CUDA_ARCH__
__device__ inline float from_half(unsigned short given) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(given));
    return result;
}
__device__ inline unsigned short to_half(float given) {
    unsigned short result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(given));
    return result;
}
#endif
"""

_OPERATORS = dict(
    zip(
        "fadd fsub fmul fdiv add sub mul sdiv udiv srem urem and or xor shl ashr lshr".split(),
        "+ - * / + - * / / % % & | ^ << >> >>".split(),
    )
)
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CASTS = {"bitcast", "fpext", "fptrunc", "fptosi", "sitofp", "uitofp", "sext", "zext", "trunc"}


def statements(lines: Iterable[str]) -> list[str]:
    """The declarations come first, since a jump may not pass one."""
    declarations, body = [], []
    for line in "\n".join(lines).splitlines():
        target, _, text = line.rpartition(" = ")
        words = text.replace(",", "").split()
        if words[0] == "alloca":
            declarations.append(f"{TYPES[words[1]]} {target[1:]};")
        elif target:
            kind, expression = _expression(text, words)
            declarations.append(f"{TYPES[kind]} {target[1:]};")
            body.append(f"{target[1:]} = {expression};")
        else:
            body.append(_statement(words))
    return declarations + body


def _statement(words: list[str]) -> str:
    match words:
        case ["store", kind, value, "ptr", variable]:
            return f"{variable[1:]} = {_operand(kind, value)};"
        case ["br", "label", label]:
            return f"goto {label[1:]};"
        case ["br", kind, test, "label", taken, "label", skipped]:
            return f"if ({_operand(kind, test)}) goto {taken[1:]}; else goto {skipped[1:]};"
        case [label] if label.endswith(":"):
            return f"{label};"
    raise Unsupported


def _operand(kind: str, text: str, signed: bool = False) -> str:
    if text.startswith("%"):
        plain = text[1:]
    elif text.startswith("0x"):
        plain = f"({TYPES[kind]})bits<double>({text}ULL)"
    else:
        plain = f"({TYPES[kind]}){0 if text == 'zeroinitializer' else int(text) % 2**64}ULL"
    if kind == "half" and text.startswith("0x"):
        return f"to_half((float)bits<double>({text}ULL))"
    return f"({_SIGNED[kind]}){plain}" if signed else plain


def _expression(text: str, words: list[str]) -> tuple[str, str]:
    """The type of an instruction's result, and its value."""
    match words:
        case [name, kind, a, b] if name in _OPERATORS and kind != "half":
            signed = name in ("sdiv", "srem", "ashr")
            # C++ would multiply two unsigned shorts as ints, which may overflow.
            widened = "1u * " * (name == "mul")
            left, right = _operand(kind, a, signed), _operand(kind, b, signed)
            return kind, f"{widened}{left} {_OPERATORS[name]} {right}"
        case ["fcmp" | "icmp", test, kind, a, b] if kind != "half":
            left, right = _operand(kind, a, test[0] == "s"), _operand(kind, b, test[0] == "s")
            return "i1", f"{left} {_COMPARISONS[test[-2:]]} {right}"
        case ["select", "i1", test, kind, a, _, b]:
            return kind, f"{_operand('i1', test)} ? {_operand(kind, a)} : {_operand(kind, b)}"
        case ["fneg", kind, a] if kind != "half":
            return kind, f"-{_operand(kind, a)}"
        case ["freeze", kind, a] | ["load", kind, "ptr", a]:
            return kind, _operand(kind, a)
        case [name, source, a, "to", kind] if name in _CASTS:
            return kind, _cast(name, _operand(source, a, name in ("sext", "sitofp")), source, kind)
        case ["call", kind, *_] if kind in ("float", "double"):
            found = re.fullmatch(r'call \w+ @"(llvm|glassgrad)\.(\w+)[.\w]*"\((.*)\)', text)
            if found is not None:
                name = found[2].replace("fmuladd", "fma")
                name += "f" * (found[1] == "llvm" and kind == "float")
                operands = [_operand(kind, each.split()[1]) for each in found[3].split(", ")]
                return kind, f"{name}({', '.join(operands)})"
    raise Unsupported


def _cast(name: str, value: str, source: str, kind: str) -> str:
    if name == "bitcast":
        return f"bits<{TYPES[kind]}>({value})"
    if "half" in (source, kind):
        return f"{'to' if kind == 'half' else 'from'}_half({value})"
    return f"({_SIGNED[kind] if name == 'fptosi' else TYPES[kind]}){value}"
