// A slider that kept the focus would take the keys that turn the slides.
addEventListener("pointerup", ({ target }) => target.type === "range" && target.blur());
