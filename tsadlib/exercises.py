"""Checks for the book's coding exercises, which say in words what is wrong with an answer."""

import traceback
from collections.abc import Callable

RIGHT = "✓ Correct."
WRONG = "✗ Not yet."
BLANK = "✗ Not answered yet. Fill in the blank, then run this cell again."


def check(test: Callable[..., str | None]) -> Callable[..., None]:
    """Turn a function of asserts into a check that prints its verdict and never raises.

    Parameters
    ----------
    test
        Takes the answer, and asserts what must be true of it, each time with a message. It may
        return a remark for a correct answer. A blank value is ``...``, and a blank function
        raises ``NotImplementedError``.

    Examples
    --------
    >>> @check
    ... def check_half(half):
    ...     assert half(3) == 1.5, f"Half of 3 is 1.5, and you return {half(3)}."
    >>> check_half(lambda x: x // 2)
    ✗ Not yet. Half of 3 is 1.5, and you return 1.
    >>> check_half(lambda x: x / 2)
    ✓ Correct.
    """

    def run(*answers: object) -> None:
        # A blank goes through the test too, or a test that accepts anything would go unnoticed.
        try:
            remark = test(*answers)
        except Exception as error:
            blank = isinstance(error, NotImplementedError) or any(a is ... for a in answers)
            print(BLANK if blank else f"{WRONG} {_explain(error, answers)}")
        else:
            print(f"{RIGHT} {remark}" if remark else RIGHT)

    return run


def _explain(error: Exception, answers: tuple[object, ...]) -> str:
    """Return an assert's message, or describe a crash with the student's line that caused it."""
    parts = [*answers, *(m for a in answers if isinstance(a, type) for m in vars(a).values())]
    codes = [part.__code__ for part in parts if hasattr(part, "__code__")]
    places = {(code.co_filename, code.co_name) for code in codes}
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if (frame.filename, frame.name) in places]
    summary = traceback.format_exception_only(error)[-1].strip()
    if own:
        return f"Your code stopped at\n    {own[-1].line}\nwith {summary}"
    if isinstance(error, AssertionError):
        return str(error)
    return f"The check could not use your answer. Is it of the kind asked for?\n{summary}"
