WORDS = "['short', 'medium', 'long']"

RIGHT = [
    (3, f"duration = lambda length: {WORDS}[(length > 17) + (length > 42)]"),
    (3, f"duration = lambda L: np.array({WORDS})[np.digitize(L**2, [300, 1800])]"),
]

CONSTANTS = [(3, "duration = lambda length: 'medium'", "every fault 'medium'")]

MISTAKES = [
    (3, {"np.sqrt(10 * 30)": "11", "np.sqrt(30 * 60)": "31"}, "it is 'short', not 'medium'"),
    (3, {"np.sqrt(10 * 30)": "20", "np.sqrt(30 * 60)": "45"}, "it is 'medium', not 'short'"),
    (3, "np.sqrt(30 * 60)", "42", "a fault of 42 rows"),
    (3, "duration = lambda length: (length > 17) + (length > 42)", "one of the words"),
]
