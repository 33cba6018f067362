RIGHT = [
    (3, "smallest = np.argmax([len(judge(buffer)[1]) for buffer in range(5)])"),
    (3, "smallest = min(b for b in np.arange(5.0) if judge(int(b))[1])"),
]

CONSTANTS = [(3, "smallest = 100", "so does a smaller one")]

MISTAKES = [
    (3, "smallest = next(b for b in range(101) if judge(b))", "has no event"),
    (3, "smallest = max(b for b in range(5) if not judge(b)[1])", "buffer of 1 the fault is still"),
    (3, "smallest = next(b for b in range(0, 101, 10) if judge(b)[1])", "Try each in turn"),
    (3, "smallest = [b for b in range(5) if judge(b)[1]]", "one whole number"),
]
