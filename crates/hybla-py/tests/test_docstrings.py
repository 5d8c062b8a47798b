import doctest
import importlib
import pkgutil
from pathlib import Path

import hybla
import numpy as np

MANUAL = Path(__file__).parents[3] / "docs/python.md"


def test_docstrings():
    names = (module.name for module in pkgutil.iter_modules(hybla.__path__, "hybla."))
    modules = [hybla, *map(importlib.import_module, names)]
    results = [doctest.testmod(each, extraglobs={"hybla": hybla, "np": np}) for each in modules]
    assert sum(each.attempted for each in results) > 0
    assert sum(each.failed for each in results) == 0


def test_the_manual():
    text = MANUAL.read_text(encoding="utf-8").replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, MANUAL.name, str(MANUAL), 0)
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted > 0 and result.failed == 0
