FORGET, WRITE = "forget=(20, 0, 10)", "write=(20, 0, -10)"
RIGHT = [
    (5, "latch = tiny_lstm(OPEN, OPEN, candidate=(10, 0, 0), output=OPEN)"),
    (5, "latch = tiny_lstm((50, 0, 25), (50, 0, -25), (5, 0, 0), OPEN)"),
]
CONSTANTS = [
    (5, "latch = tiny_lstm(OPEN, OPEN, OPEN, OPEN)", "when the input is 0"),
    (5, "latch = tiny_lstm(OPEN, (0, 0, -20), OPEN, OPEN)", "as the pump starts"),
]
MISTAKES = [
    (5, FORGET, "forget=OPEN", "wipe it"),
    (5, FORGET, "forget=(20, 0, 3)", "neither forget nor write"),
    (5, WRITE, "write=(20, 0, 0)", "when the input is 0"),
    (5, "latch = (20, 0, 10)", "that tiny_lstm returns"),
]
