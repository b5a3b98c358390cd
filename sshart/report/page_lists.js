// Drawing the findings and the gallery for a view: a search `q`, a `severity` or a `rule`, the item that a link
// led to (`at`), and how much of each list is laid out (`limits`). Laying out only a page of each
// at a time keeps thousands of hosts quick.

const select = (selector, within = document) => [...within.querySelectorAll(selector)];
const box = document.getElementById("search");
const clear = document.getElementById("clear");
const used = document.getElementById("used");

const lists = select("section[data-page]").map((section) => ({
  section,
  page: Number(section.dataset.page),
  items: select("article", section).map((element) => ({
    element,
    // The lines that it is about, each by the number of its first card.
    lines: element.dataset.lines.split(" ").filter(Boolean),
  })),
}));
const [findings, cards] = lists.map((list) => list.items);
const [findingsByLine, cardsByLine] = [findings, cards].map(byLine);

function byLine(items) {
  const grouped = new Map();
  for (const item of items) {
    for (const line of item.lines) {
      if (!grouped.has(line)) grouped.set(line, []);
      grouped.get(line).push(item);
    }
  }
  return grouped;
}

// The text is read at the first search, so that the page opens without that work.
function textOf(item) {
  const { type = "", hosts = "", marker = "" } = item.element.dataset;
  const texts = (selector) => select(selector, item.element).map((each) => each.textContent);
  item.text ??= searchable({
    words: [...texts(".w"), type],
    fingerprints: texts(".fp"),
    places: texts(".place"),
    hosts,
    marker,
  });
  return item.text;
}

function searchFor(q) {
  // A rule's name is no host's, although no card holds it as text.
  const rules = searchable({ words: select("[data-filter]").map((button) => button.value) });
  return parseSearch(q, (test) => test(rules) || cards.some((card) => test(textOf(card))));
}

// Whether any of `grouped` on an item's lines passes. Each line is tested once.
function anyOnLine(grouped, test) {
  const answers = new Map();
  return (item) => item.lines.some((line) => {
    if (!answers.has(line)) answers.set(line, grouped.get(line)?.some(test));
    return answers.get(line);
  });
}

// The findings and the cards of a view, and then the cards that ssh would use for the host that
// was searched for. A finding is also found by its entries, and a card by the rules that it breaks.
function matching({ q, severity, rule }) {
  const { tests, host } = searchFor(q);
  const usedTexts = new Set(host ? entriesUsedFor(host, cards.map(textOf)) : []);
  const isUsed = (card) => usedTexts.has(card.text);
  let [foundFindings, foundCards] = [findings, cards.filter((card) => !isUsed(card))];
  for (const test of tests) {
    const passes = (item) => test(textOf(item));
    const rulePasses = ({ element: { dataset } }) =>
      test(searchable({ words: [dataset.severity, dataset.rule] }));
    foundFindings = foundFindings.filter(anyOf(passes, anyOnLine(cardsByLine, anyOf(passes, isUsed))));
    foundCards = foundCards.filter(anyOf(passes, anyOnLine(findingsByLine, rulePasses)));
  }
  // No filter hides an entry that ssh would use, or the list would give a wrong answer.
  const usedCards = cards.filter(isUsed);
  if (!severity && !rule) return [foundFindings, foundCards, usedCards];
  const isWanted = ({ element: { dataset } }) =>
    (!severity || dataset.severity === severity) && (!rule || dataset.rule === rule);
  return [foundFindings.filter(isWanted), foundCards.filter(anyOnLine(findingsByLine, isWanted)), usedCards];
}

function draw(view) {
  if (box.value !== view.q) box.value = view.q;
  const found = matching(view);
  drawUsed(searchFor(view.q).host, found[2]);
  lists.forEach((list, n) => drawList(list, found[n], view.limits[n] ?? list.page, view.at));
  for (const button of select("[data-filter]")) {
    button.setAttribute("aria-pressed", view[button.dataset.filter] === button.value);
  }
  const filter = view.rule || view.severity;
  clear.hidden = !filter;
  clear.textContent = `${filter} \u00d7`;
  clear.setAttribute("aria-label", `Clear the filter ${filter}`);
  const chosen = [view.q.trim() && `the search "${view.q.trim()}"`, filter && `the filter "${filter}"`];
  const selection = document.getElementById("selection");
  selection.hidden = !chosen.some(Boolean);
  selection.textContent = `Part of the report: only what matches ${chosen.filter(Boolean).join(" and ")}.`;
  drawHints(view, found);
}

// A search for a host has two lists, one after the other: what ssh would use, and the other entries.
function drawUsed(host, usedCards) {
  const [findingsSection, gallery] = lists.map((list) => list.section);
  const copies = usedCards.map(({ element }) => {
    const copy = element.cloneNode(true);
    for (const name of ["id", "hidden", "tabindex"]) copy.removeAttribute(name);
    copy.classList.remove("unmatched", "target");
    return copy;
  });
  used.hidden = !host;
  used.querySelector(".items").replaceChildren(...copies);
  document.getElementById("none-used").hidden = copies.length > 0;
  document.getElementById("looked-up").textContent = host ? lookupName(host.host, host.port) : "";
  document.getElementById("gallery-title").textContent = host ? "Other entries that contain the text" : "Gallery";
  const before = host ? used : findingsSection;
  if (before.nextElementSibling !== gallery) before.after(gallery);
}

function drawList({ section, items }, found, limit, at) {
  const [isFound, isOnPage] = [new Set(found), new Set(found.slice(0, limit))];
  for (const item of items) {
    const { element } = item;
    // A link's target is shown however far down it is, without the thousands before it.
    const isTarget = element.id === at;
    element.toggleAttribute("hidden", !isOnPage.has(item) && !isTarget);
    element.classList.toggle("target", isTarget);
    // Paper has no "Show more", so it gets all but these.
    element.classList.toggle("unmatched", !isFound.has(item));
  }
  const [some, all, total] = [isOnPage.size, found.length, items.length].map((n) => n.toLocaleString("en"));
  const isCut = isOnPage.size < found.length;
  section.querySelector("h2 .on-screen").textContent = isCut ? `first ${some} of ${all}` : `${all} of ${total}`;
  section.querySelector("h2 .on-paper").textContent = `${all} of ${total}`;
  section.querySelector(".more").hidden = !isCut;
}

function drawHints(view, found) {
  const search = searchFor(view.q);
  const hasAny = (both) => both.some((items) => items.length > 0);
  const unfiltered = clear.hidden ? found : matching({ q: view.q });
  const isAbsent = search.tests.length > 0 && !hasAny(unfiltered);
  const hints = {
    nothing: isAbsent && !search.host,
    filtered: !hasAny(found) && hasAny(unfiltered) && search.tests.length > 0,
    hashed: Boolean(search.host),
    unsearchable: isAbsent && search.isUnsearchable,
    case: isAbsent && cards.some((card) => differsInCaseAlone(search, textOf(card))),
  };
  for (const hint of select("[data-hint]")) hint.hidden = !hints[hint.dataset.hint];
}
