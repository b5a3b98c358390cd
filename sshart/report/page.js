// The address holds the whole view, as in `#key-7&q=web&rule=weak-key`, and everything is drawn
// from it. So Back, a reload and a bookmark cannot leave the box and the lists out of step.
// Only a page of each list is laid out at a time, which keeps thousands of hosts quick.

const FILTERS = ["q", "severity", "rule"];
const box = document.getElementById("search");
const clear = document.getElementById("clear");
const select = (selector, within = document) => [...within.querySelectorAll(selector)];

const lists = select("section").map((section) => ({
  section,
  page: Number(section.dataset.page),
  items: select("article", section).map((element) => ({
    element,
    // The lines that it is about, each by the number of its first card.
    lines: element.dataset.lines.split(" ").filter(Boolean),
  })),
}));
const [findings, cards] = lists.map((list) => list.items);
const [findingsAt, cardsAt] = [findings, cards].map((items) => {
  const byLine = new Map();
  for (const item of items) {
    for (const line of item.lines) (byLine.get(line) ?? byLine.set(line, []).get(line)).push(item);
  }
  return byLine;
});
let view;

// Read at the first search, so that the page opens without it.
function hayOf(item) {
  const texts = (selector) => select(selector, item.element).map((each) => each.textContent);
  item.hay ??=
    haystack([...texts(".w"), item.element.dataset.type ?? ""], texts(".fp"), texts(".place"));
  return item.hay;
}

// Asks each line once, however many items share it.
function anyOnLine(byLine, test) {
  const answers = new Map();
  return (item) => item.lines.some((line) => {
    if (!answers.has(line)) answers.set(line, byLine.get(line)?.some(test));
    return answers.get(line);
  });
}

// A finding is also found by its entries, and a card by the rules that it breaks.
function matching({ q, severity, rule }) {
  let found = [findings, cards];
  for (const test of parseSearch(q).tests) {
    const passes = (item) => test(hayOf(item));
    const byCard = anyOnLine(cardsAt, passes);
    const byRule = anyOnLine(findingsAt, ({ element: { dataset } }) =>
      test({ words: `${dataset.severity} ${dataset.rule} `, sha256: [], md5: [], places: [] }));
    found = [byCard, byRule].map((also, n) => found[n].filter((item) => passes(item) || also(item)));
  }
  if (!severity && !rule) return found;
  const isWanted = ({ element: { dataset } }) =>
    (!severity || dataset.severity === severity) && (!rule || dataset.rule === rule);
  return [found[0].filter(isWanted), found[1].filter(anyOnLine(findingsAt, isWanted))];
}

function draw() {
  if (box.value !== view.q) box.value = view.q;
  const found = matching(view);
  lists.forEach(({ section, page, items }, n) => {
    const first = found[n].slice(0, view.limits[n] ?? page);
    const shown = new Set(first);
    for (const item of items) {
      // A link's target is shown however far down it is, without the thousands before it.
      const isTarget = item.element.id === view.at;
      const hide = !shown.has(item) && !isTarget;
      if (item.element.hidden !== hide) item.element.hidden = hide;
      if (isTarget || item.isTarget) item.element.classList.toggle("target", isTarget);
      item.isTarget = isTarget;
    }
    const [some, all, total] = [first, found[n], items].map((each) => each.length.toLocaleString("en"));
    const isCut = first.length < found[n].length;
    section.querySelector("h2 small").textContent =
      isCut ? `first ${some} of ${all}` : `${all} of ${total}`;
    section.querySelector(".more").hidden = !isCut;
  });
  for (const button of select("[data-filter]")) {
    button.setAttribute("aria-pressed", view[button.dataset.filter] === button.value);
  }
  clear.hidden = !view.severity && !view.rule;
  clear.textContent = `${view.rule || view.severity} \u00d7`;
  clear.setAttribute("aria-label", `Clear the filter ${view.rule || view.severity}`);
  drawHints(found);
}

function drawHints([foundFindings, foundCards]) {
  const search = parseSearch(view.q);
  const isEmpty = search.tests.length > 0 && !foundFindings.length && !foundCards.length;
  const isFiltered = isEmpty && !clear.hidden && matching({ q: view.q }).some((each) => each.length);
  const isAbsent = isEmpty && !isFiltered;
  const hints = {
    nothing: isAbsent,
    filtered: isFiltered,
    name: isAbsent && search.isName,
    unsearchable: isAbsent && search.isUnsearchable,
    case: isAbsent && cards.some((card) => differsInCaseAlone(search, hayOf(card))),
  };
  for (const hint of select("[data-hint]")) hint.hidden = !hints[hint.dataset.hint];
}

function viewOf(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const at = [...fields.keys()].find((name) => !FILTERS.includes(name)) ?? "";
  return { at, limits: [], ...Object.fromEntries(FILTERS.map((name) => [name, fields.get(name) ?? ""])) };
}

function go(changes, method) {
  view = { ...view, ...changes };
  draw();
  const filters = new URLSearchParams(FILTERS.filter((name) => view[name]).map((name) => [name, view[name]]));
  history[method](view.limits, "", "#" + [view.at, String(filters)].filter(Boolean).join("&"));
}

function scrollToTarget() {
  const target = view.at && document.getElementById(view.at);
  if (!target) return;
  target.scrollIntoView();
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function readAddress() {
  view = { ...viewOf(location.hash), limits: history.state ?? [] };
  draw();
  // Where the reader has been before, the browser restores the scroll.
  if (!history.state) scrollToTarget();
}

// A link keeps the search and the filter, unless they would hide its target.
function follow(link) {
  const wanted = viewOf(link.hash);
  const isFound = (items) => items.some((item) => item.element.id === wanted.at);
  const isSection = lists.some(({ section }) => section.id === wanted.at);
  const keeps = !wanted.q && (isSection || matching(view).some(isFound));
  // The new entry comes first, so that the browser remembers the scroll of the old view.
  history.pushState(null, "");
  go(keeps ? { at: wanted.at } : wanted, "replaceState");
  scrollToTarget();
}

async function copy(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain http has no clipboard.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
}

function refilter(changes, method) {
  go({ ...changes, at: "", limits: [] }, method);
  // Far down the old lists, the top of the new ones would be out of sight.
  const main = document.querySelector("main");
  if (main.getBoundingClientRect().top < 0) main.scrollIntoView();
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a, button");
  if (!control) return;
  if (control.hash) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(control);
  } else if (control.matches(".copy")) {
    copy(control);
  } else if (control.matches(".more")) {
    const grown = ({ section, page }, n) =>
      (view.limits[n] ?? page) + (section.contains(control) ? 5 * page : 0);
    go({ limits: lists.map(grown) }, "replaceState");
  } else {
    const { filter } = control.dataset;
    const chosen = filter && view[filter] !== control.value ? { [filter]: control.value } : {};
    refilter({ severity: "", rule: "", ...chosen }, "pushState");
  }
});
// Typing is one step in the history, however many letters it takes.
box.addEventListener("input", () =>
  refilter({ q: box.value }, view.at || !view.q ? "pushState" : "replaceState"));
addEventListener("popstate", readAddress);
// Some browsers fill in the box by themselves after the script has run.
addEventListener("pageshow", () => { box.value = view.q; });
readAddress();
