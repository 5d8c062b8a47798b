"""Hybla's forms of NumPy's and SciPy's functions.

Each computes only the ordinary case. For anything else it raises `Declined` before it has changed
an input, and the original then gives its own result, warning or exception.
"""


class Declined(Exception):
    """Its text is the reason that the summary shows."""
