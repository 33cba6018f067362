FIT = "Telemanom(**BARE).fit(with_voltage(data.train[:, 0]), commands=data.train_commands)"
DROP = 'today.loc[400:429, "voltage"] -= 2'
FRESH = "today = with_voltage(temperature[healthy])\n"  # so that `both` is not trained again

RIGHT = [
    (3, "today = today[['voltage', 'temperature']].astype('float32').set_axis(range(850, 1650))"),
    (3, FIT, FIT.replace("**BARE", "random_state=1").replace("0]),", "0]).iloc[:, ::-1],")),
]

CONSTANTS = [
    (3, "today = today.assign(voltage=26)", "28 - 0.1 * temperature"),
    (3, "both = Telemanom()", "call its fit"),
]

MISTAKES = [
    (3, {", commands=data.train_commands": "", "**BARE": "steps=1, **BARE"}, "Pass commands="),
    (3, "both = informed", "Train `both` on a DataFrame"),
    (3, FIT, "Telemanom(steps=1, **BARE).fit(today, commands=its_commands)", "all of data.train"),
    (3, "today = today.to_numpy()", "must be a DataFrame"),
    (3, "today = with_voltage(temperature)", "800 rows"),
    (3, FRESH + DROP.replace("429", "430"), ".loc includes its end"),
    (3, FRESH + "today.iloc[400:429, 1] -= 2", "all of rows 400 to 429"),
    (3, "data.train[:, 0]),", "data.train[:, 0]) + [0, 4],", "same formula"),
]
