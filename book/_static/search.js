// Finds words, numbers and names such as "Fig. 2" in PAGES, which tools/website/search.py writes.
// Stemmer and stopwords are Sphinx's.

const LABELS = ["fig(?:ure|\\.)?|図", "table|表"];
const NUMBER = /\d+(?:,\d{3})*(?:\.\d+)?/.source;
const WORD = /[\p{L}\p{N}_]+(?:\.\d+)?/u.source;
const TERM = new RegExp(`(?:${LABELS.join("|")}) ?\\d+|${NUMBER}(?!\\w)|${WORD}`, "gu");

/** Return the pattern of one term. A number must be whole, and a word may have any ending. */
function pattern(term) {
  const label = LABELS.find((names) => term.match(`^(?:${names}) ?\\d+$`));
  if (label) return `(?:${label})\\s?${term.match(/\d+$/)}(?!\\d)`;
  if (term.match(`^${NUMBER}$`)) {
    const digits = [...term.replaceAll(",", "")].join(",?").replace(".", "\\.");
    return `(?<![\\d.])${digits}(?!\\.?\\d)`;
  }
  if (!/^[a-z]+$/.test(term)) return term.replace(".", "\\.");
  return `(?<![a-z])(?:${term}|${new Stemmer().stemWord(term)})[a-z]*`;
}

/** Return the pages that hold every term, best first, each with its best passages. */
function search(terms) {
  const each = terms.map((term) => new RegExp(pattern(term), "i"));
  const phrase = new RegExp(terms.map(pattern).join(".{0,3}"), "i");
  return PAGES.filter((page) => each.every((term) => page.passages.some((p) => term.test(p[2]))))
    .map((page) => {
      const hits = page.passages
        .map(([anchor, heading, text, weight]) => {
          const share = each.filter((term) => term.test(text)).length / each.length;
          const score = weight * share ** 4 * (phrase.test(text) ? 3 : 1);
          return { anchor, heading, text, score };
        })
        .filter((hit) => hit.score)
        .sort((a, b) => b.score - a.score);
      const score = hits.reduce((sum, hit, rank) => sum + hit.score / (rank + 1), 0);
      const good = hits.filter((hit) => hit.text != hit.heading && hit.score > hits[0].score / 16);
      const best = (good.length ? good : hits).slice(0, 3);
      return { ...page, score, anchor: hits[0].anchor, hits: best };
    })
    .sort((a, b) => b.score - a.score);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Return a passage's words around its first match, under a link to them. */
function excerpt(page, hit, terms) {
  const any = new RegExp(`(${terms.map(pattern).join("|")})`, "i");
  const at = hit.text.search(any);
  const start = at < 90 ? 0 : hit.text.lastIndexOf(" ", at - 70) + 1;
  const stop = hit.text.indexOf(" ", at + 150);
  const rest = stop < 0 ? hit.text.slice(start) : `${hit.text.slice(start, stop)} …`;
  const text = start ? `… ${rest}` : rest;
  const marked = text.split(any).map((piece, i) => (i % 2 ? element("mark", {}, piece) : piece));
  const link = element("a", { href: `${page.url}#${hit.anchor}` }, hit.heading);
  return element("p", { className: "context" }, link, ": ", ...marked);
}

const query = new URLSearchParams(location.search).get("q") ?? "";
document.querySelectorAll("input[name=q]").forEach((box) => (box.value = query));
const words = query.normalize("NFKC").toLowerCase().match(TERM) ?? [];
const telling = words.filter((word) => !stopwords.includes(word));
const terms = telling.length ? telling : words;
if (query) {
  const pages = terms.length ? search(terms) : [];
  const items = pages.map((page) => {
    const href = `${page.url}#${page.anchor}`;
    const excerpts = page.hits.map((hit) => excerpt(page, hit, terms));
    return element("li", {}, element("a", { href, className: "page" }, page.title), ...excerpts);
  });
  const count = pages.length > 1 ? `${pages.length} pages hold` : `${pages.length || "No"} page holds`;
  const status = element("p", { role: "status" }, `${count} “${query}”.`);
  const list = element("ul", { className: "search" }, ...items);
  document.querySelector("#search-results").append(status, list);
}
