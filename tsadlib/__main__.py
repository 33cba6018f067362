"""The process of the ``tsadlib`` command, and of ``python -m tsadlib``."""

import gc


def run() -> int:
    """Run the command, sparing it the searches for garbage among the objects of its imports.

    They find nothing, and slow the start and the exit of every call.
    """
    gc.set_threshold(100_000)
    from tsadlib.cli import main

    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
