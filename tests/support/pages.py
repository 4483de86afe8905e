"""Run the Python blocks of a Markdown page, and check the output that it shows for them.

    glassgrad run tests/support/pages.py PAGE

A `python` block runs, in a namespace that the page shares. A `text` block right after it is its
output, with `...` standing for anything. Warnings count as output, and so does a final exception.
"""

import contextlib
import doctest
import io
import re
import sys
import traceback
import warnings
from pathlib import Path

EXAMPLE = re.compile(
    r"^```python\n(?P<code>(?:(?!```).*\n)*)```\n(?:\s*```text\n(?P<output>(?:(?!```).*\n)*)```)?",
    re.MULTILINE,
)


def output_of(code, namespace, expected):
    with contextlib.redirect_stdout(io.StringIO()) as output, warnings.catch_warnings():
        warnings.showwarning = lambda message, kind, *_: print(f"{kind.__name__}: {message}")
        try:
            exec(code, namespace)
        except Exception as error:
            if type(error).__name__ not in (expected or ""):
                raise
            print("".join(traceback.format_exception_only(error)), end="")
    return output.getvalue()


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.rstrip().splitlines()) + "\n"


def mismatches(page):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        # Padded, so that messages name the page's own lines.
        line = text.count("\n", 0, example.start("code"))
        code = compile("\n" * line + example["code"], str(page), "exec")
        expected = example["output"]
        actual = output_of(code, namespace, expected)
        checker = doctest.OutputChecker()
        if expected and not checker.check_output(
            trimmed(expected), trimmed(actual), doctest.ELLIPSIS
        ):
            yield f"{page}:{line} shows\n{expected}\nbut prints\n{actual}"


if __name__ == "__main__":
    sys.exit("\n".join(mismatches(Path(sys.argv[1]).resolve())) or None)
