// The controls and the history. The address holds the view, as in `#key-7&q=web&rule=weak-key`,
// and everything is drawn from it. So Back, a reload and a bookmark cannot leave the box and the
// lists out of step. The history's state adds the lists' limits and the control that had the focus.

const FILTERS = ["q", "severity", "rule"];
const main = document.querySelector("main");
const focusable = () => select("a, button, input, section, article");
let view;
// Whether the last edit of the search was "adding" or "deleting". Empty once the reader moves on.
let lastEdit = "";

function viewOf(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const at = [...fields.keys()].find((name) => !FILTERS.includes(name)) ?? "";
  const filters = Object.fromEntries(FILTERS.map((name) => [name, fields.get(name) ?? ""]));
  return { at, limits: [], ...filters };
}

// Changes the view within the present step of the history.
function show(changes) {
  view = { ...view, ...changes };
  draw(view);
  remember(document.activeElement);
}

function remember(focused) {
  const filters = new URLSearchParams(FILTERS.filter((name) => view[name]).map((name) => [name, view[name]]));
  const hash = "#" + [view.at, String(filters)].filter(Boolean).join("&");
  history.replaceState({ limits: view.limits, focus: focusable().indexOf(focused) }, "", hash);
}

// Starts a step in the history, before the view changes, so that Back finds the old scroll.
function newStep(control) {
  remember(control);
  history.pushState(null, "");
  lastEdit = "";
}

function focusOn(element) {
  if (element.matches("section, article")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

function goToTarget() {
  const target = view.at && document.getElementById(view.at);
  if (!target) {
    if (FILTERS.some((name) => view[name])) bringResultIntoView();
    return;
  }
  target.scrollIntoView();
  focusOn(target);
}

function readAddress() {
  const { state } = history;
  view = { ...viewOf(location.hash), limits: state?.limits ?? [] };
  lastEdit = "";
  draw(view);
  // Where the reader has been before, the browser restores the scroll.
  if (!state) goToTarget();
  else if (state.focus >= 0) focusOn(focusable()[state.focus]);
}

// A link keeps the search and the filter, unless they would hide its target.
function follow(link) {
  const wanted = viewOf(link.hash);
  const hasTarget = (items) => items.some((item) => item.element.id === wanted.at);
  const isSection = lists.some(({ section }) => section.id === wanted.at);
  const keepsView = !wanted.q && (isSection || matching(view).some(hasTarget));
  newStep(link);
  show(keepsView ? { at: wanted.at } : wanted);
  goToTarget();
  remember(document.activeElement);
}

function refilter(changes) {
  show({ ...changes, at: "", limits: [] });
  bringResultIntoView();
}

// The first result may be above the screen, below it, or under a phone's keyboard.
function bringResultIntoView() {
  const first = select("article:not([hidden])")[0] ?? main;
  const isAbove = main.getBoundingClientRect().top < 0;
  if (isAbove || first.getBoundingClientRect().bottom > visualViewport.height) main.scrollIntoView();
}

function toggleFilter(button) {
  const { filter } = button.dataset;
  const isNew = filter && view[filter] !== button.value;
  newStep(button);
  // The button that clears a filter goes with it, and would take the focus along.
  if (button === clear) focusOn(select("section:not([hidden])")[0]);
  refilter({ severity: "", rule: "", ...(isNew ? { [filter]: button.value } : {}) });
}

function showMore(button) {
  const n = lists.findIndex(({ section }) => section.contains(button));
  const limits = lists.map(({ page }, each) => view.limits[each] ?? page);
  const firstNew = matching(view)[n][limits[n]];
  limits[n] += 5 * lists[n].page;
  show({ limits });
  focusOn(firstNew.element);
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

// Whether `longer` is `shorter` with something put in at one place.
function isExtended(shorter, longer) {
  let same = 0;
  while (same < shorter.length && shorter[same] === longer[same]) same++;
  return longer.length >= shorter.length && longer.endsWith(shorter.slice(same));
}

// A search is one step in the history, however many letters it takes. Deleting or replacing it
// starts another, so that Back returns to it.
function editSearch() {
  const goesOn = lastEdit === "deleting" || (lastEdit === "adding" && isExtended(view.q, box.value));
  if (!goesOn) newStep(box);
  lastEdit = isExtended(box.value, view.q) ? "deleting" : "adding";
  refilter({ q: box.value });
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
    showMore(control);
  } else if (control.matches("#unfold")) {
    control.setAttribute("aria-expanded", control.getAttribute("aria-expanded") === "false");
  } else {
    toggleFilter(control);
  }
});
box.addEventListener("input", editSearch);
// This comes with Enter, and on leaving the box.
box.addEventListener("change", () => { lastEdit = ""; });
addEventListener("popstate", readAddress);
// Some browsers fill in the box by themselves after the script has run.
addEventListener("pageshow", () => { box.value = view.q; });
readAddress();
