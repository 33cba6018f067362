RIGHT = [
    (3, "no_memory = MSCRED(recurrent_layers=0, attention=False, random_state=1, **BARE)"),
    (3, "no_memory = MSCRED(windows=[10, 30, 60]).set_params(recurrent_layers=0)"),
]

CONSTANTS = [(3, "no_memory = 0", "Give the model itself")]

MISTAKES = [
    (3, "no_memory = MSCRED", "Give the model itself"),
    (3, "no_memory = MSCRED(attention=False)", "ConvLSTM at 4"),
    (3, "no_memory = MSCRED(recurrent_layers=1)", "ConvLSTM at 1"),
    (3, "no_memory = MSCRED(recurrent_layers=0, epochs=1)", "For a fair comparison"),
    (3, "no_memory = MSCRED.paper(recurrent_layers=0)", "'forecast'"),
]
