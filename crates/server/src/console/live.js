// Keeps the first page current, and shows times in the reader's zone.

const EVERY_MS = 2000;
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {ParentNode} part */
function localise(part) {
  for (const time of part.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

/** @param {ParentNode} page */
function cardsOf(page) {
  return new Map([...page.querySelectorAll("article")].map((card) => [card.dataset.key, card]));
}

/**
 * No card ever moves, so that a click meant for one cannot land on another: a new one goes to the end, and one
 * that was decided elsewhere stays, greyed out.
 * @param {Element} list
 */
async function refresh(list) {
  const reply = await fetch("/console", { signal: AbortSignal.timeout(10_000) });
  if (!reply.ok) throw new Error(reply.statusText);
  const current = cardsOf(new DOMParser().parseFromString(await reply.text(), "text/html"));
  const shown = cardsOf(list);
  for (const [key, card] of shown) card.inert = !current.has(key);
  for (const [key, card] of current) {
    if (shown.has(key)) continue;
    localise(card);
    list.append(card);
    document.querySelector("#nothing")?.remove();
  }
  document.title = `${current.size ? `(${current.size}) ` : ""}Needs you · Interlock`;
}

/** @param {Element} list */
async function keepCurrent(list) {
  const isCurrent = await refresh(list).then(() => true, () => false);
  document.querySelector("#stale")?.toggleAttribute("hidden", isCurrent);
  setTimeout(keepCurrent, EVERY_MS, list);
}

localise(document);
const waiting = document.querySelector("#waiting");
if (waiting) setTimeout(keepCurrent, EVERY_MS, waiting);

// The demo's link has its token in the fragment, which a browser sends to no server.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
if (token) {
  history.replaceState(null, "", location.pathname);
  const field = document.querySelector("input[name=token]");
  if (field instanceof HTMLInputElement) {
    field.value = token;
    field.form?.submit();
  }
}
