HALF = "[Event(len(run.errors) // 2, len(run.errors))]"

RIGHT = [
    (3, HALF, "(Event(round(len(run.values) / 2), run.values.size),)"),
    (3, HALF, "[Event(*r) for r in runs(np.linspace(0, 1, len(run.errors)) > 0.5)]"),
]

CONSTANTS = [
    (3, HALF, "[Event(4000, 8000)]", "differ from channel to channel"),
    (3, HALF, "[]", "from the middle to the end"),
]

MISTAKES = [
    (3, HALF, HALF.replace("errors", "test"), "Count those of run.errors"),
    (3, HALF, HALF.replace("//", "/"), "whole numbers"),
    (3, HALF, HALF.replace("Event", ""), "list of Event"),
    (3, HALF, HALF[1:-1], "even if it holds only one"),
    (3, HALF, "[Event(0, len(run.errors) // 2)]", "from the middle to the end"),
]
