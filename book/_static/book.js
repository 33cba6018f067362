// What the theme lacks, most of it on a phone.

/** Open the folded code, or the solution, that the address points to. */
function unfoldTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (!target?.matches(".container")) return;
  for (const fold of [target.closest("details"), target.querySelector("details")]) {
    if (fold) fold.open = true;
  }
  target.scrollIntoView({ behavior: "instant" });
}

/** Show a figure at full size, over the page. */
function enlarge(image) {
  const dialog = document.createElement("dialog");
  dialog.className = "enlarged";
  dialog.innerHTML = "<button autofocus>Close ✕</button>";
  dialog.append(Object.assign(new Image(), { src: image.src, alt: image.alt }));
  dialog.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

/** Put a hint above whatever is wider than the page, and fade the edge that hides more. */
function cueScrolling(box) {
  const cue = Object.assign(document.createElement("div"), { className: "cue", hidden: true });
  cue.textContent = "Scroll sideways for more →";
  box.before(cue);
  const update = () => {
    cue.hidden = box.scrollWidth - box.clientWidth < 4;
    box.classList.toggle("more", box.scrollWidth - box.clientWidth - box.scrollLeft >= 4);
  };
  box.addEventListener("scroll", update);
  const sizes = new ResizeObserver(update);
  [box, ...box.children].forEach((part) => sizes.observe(part));
  new MutationObserver(update).observe(box, { childList: true }); // MathJax typesets late
}

addEventListener("DOMContentLoaded", () => {
  for (const image of document.querySelectorAll("article img")) {
    image.tabIndex = 0;
    image.onclick = () => enlarge(image);
    image.onkeydown = (event) => {
      if (event.key != "Enter") return;
      event.preventDefault(); // or the same key would press Close
      enlarge(image);
    };
  }
  document.querySelectorAll("div.math, .pst-scrollable-table-container").forEach(cueScrolling);
  for (const drawer of document.querySelectorAll("dialog[id$=sidebar-modal]")) {
    drawer.addEventListener("click", (event) => event.target.closest("a[href]") && drawer.close());
  }
  unfoldTarget();
});
addEventListener("hashchange", unfoldTarget);
