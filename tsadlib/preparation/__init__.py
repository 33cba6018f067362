"""Before the method: what each channel needs first, all learned from the training rows.

A reading is split into what is expected of it and a departure, and the method gets the departure.
In reading order: ``trends`` and ``seasons`` say what to expect, and ``treatments`` chooses among
them. ``residuals`` guesses each reading from the rest, which lets ``cleaning`` find the faults in
the training rows. ``scaling`` removes the units.
"""
