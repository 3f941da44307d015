// Start, and show the view that the address names.

let overviewScroll = 0;

function route(event) {
  const name = location.hash.slice(1);
  const [, key, number] = name.match(/^(\w+)-(\d+)$/) ?? [];
  const group = data.families.find(family => family.key === key)?.byNumber.get(Number(number));
  const view = group ? "group" : name === "genes" ? "search" : "overview";
  const wasOverview = !byId("overview").hidden;
  if (wasOverview) overviewScroll = scrollY;
  document.querySelector("dialog")?.close();
  for (const id of ["overview", "group", "search"]) byId(id).hidden = id !== view;
  if (group) showGroup(group);
  if (event)
    byId(view)
      .querySelector(view === "search" ? "textarea" : "h1")
      .focus({preventScroll: true});
  const target = view === "overview" && name && byId(name);
  if (target) Object.assign(target, {tabIndex: -1}).focus({preventScroll: true});
  if (target) target.scrollIntoView();
  else scrollTo(0, view === "overview" && !name ? overviewScroll : 0);
}

/** Paper has no buttons, so it gets every row and every folded note of the view. */
function printWhole(isPrinting) {
  if (byId("sheet")) return;
  for (const node of document.querySelectorAll(".prints-whole"))
    if (!node.closest("[hidden]")) node.onprinting(isPrinting);
  for (const details of document.querySelectorAll("details")) {
    if (isPrinting) details.wasOpen = details.open;
    details.open = isPrinting || details.wasOpen;
  }
}

async function start() {
  history.scrollRestoration = "manual";
  byId("copy-methods")?.addEventListener("click", () =>
    copy(byId("methods-text").innerText, "the methods"),
  );
  await load();
  showOverview();
  setUpSearch();
  route();
  addEventListener("hashchange", route);
  addEventListener("beforeprint", () => printWhole(true));
  addEventListener("afterprint", () => printWhole(false));
  document.body.dataset.ready = "";
}

start().catch(error => {
  byId("overview").append(
    element(
      "p",
      {className: "notice"},
      `This browser could not show the result (${error.message}). Try a newer one.`,
    ),
  );
  throw error;
});
