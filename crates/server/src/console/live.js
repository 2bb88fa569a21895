// Keeps waiting calls current, decides them in place, and shows times in the reader's zone.
//
// A click must decide only the call that was read. So no card leaves or shrinks, a new one goes to the end, and
// for a moment after anything has moved a card, its buttons do nothing.

const EVERY_MS = 2000;
const STEADY_MS = 800;
const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const waiting = document.querySelector("#waiting");

/** When each card last moved, or got other buttons. @type {WeakMap<Element, number>} */
const unsteadySince = new WeakMap();
/** What the server last gave for each live part. @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/** @param {ParentNode} part */
function adopt(part) {
  for (const live of part.querySelectorAll("[data-live]")) sources.set(live, live.innerHTML);
  for (const time of part.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
  for (const field of part.querySelectorAll("input")) field.value = sessionStorage.getItem(draftName(field)) ?? field.value;
}

/** Names what is being typed in a field of a decision, which outlasts a reload. @param {HTMLInputElement} field */
function draftName(field) {
  return `${field.closest("form.decide")?.getAttribute("action")} ${field.name}`;
}

/** @param {ParentNode} page */
function cardsOf(page) {
  return [...page.querySelectorAll("article")].filter((card) => card.dataset.key);
}

/** Says whether it has changed. @param {Element} shown @param {Element | null | undefined} current */
function update(shown, current) {
  if (!current || sources.get(shown) === current.innerHTML) return false;
  const focused = shown.contains(document.activeElement) && document.activeElement;
  sources.set(shown, current.innerHTML);
  shown.replaceChildren(...current.childNodes);
  adopt(shown);
  // The focus never passes to a button that was not chosen.
  if (focused instanceof HTMLInputElement) /** @type {HTMLElement?} */ (shown.querySelector(`[name=${focused.name}]`))?.focus();
  if (focused && !shown.contains(document.activeElement)) shown.closest("article")?.querySelector("a")?.focus({ preventScroll: true });
  return true;
}

/** @param {HTMLElement} card @param {HTMLElement} current */
function updateCard(card, current) {
  card.style.minHeight = `${card.offsetHeight}px`;
  card.toggleAttribute("data-open", current.hasAttribute("data-open"));
  const parts = [...current.querySelectorAll("[data-live]")];
  card.querySelectorAll("[data-live]").forEach((part, place) => {
    if (update(part, parts[place])) unsteadySince.set(card, performance.now());
  });
}

/** @param {Element} list @param {Document} page */
function show(list, page) {
  const cards = cardsOf(list);
  const places = cards.map((card) => card.getBoundingClientRect().top);
  for (const current of cardsOf(page)) {
    const card = cards.find((card) => card.dataset.key === current.dataset.key);
    if (card) {
      updateCard(card, current);
      continue;
    }
    for (const earlier of cards.filter((card) => card.dataset.id === current.dataset.id)) {
      earlier.removeAttribute("data-open");
      earlier.style.minHeight = `${earlier.offsetHeight}px`;
      earlier.querySelector(".decision")?.replaceChildren("It has been made again since, and is shown below.");
    }
    adopt(current);
    list.append(current);
    unsteadySince.set(current, performance.now());
    document.querySelector("#nothing")?.remove();
  }
  for (const part of document.querySelectorAll("[data-live][id]")) update(part, page.getElementById(part.id));
  cards.forEach((card, place) => {
    if (card.getBoundingClientRect().top !== places[place]) unsteadySince.set(card, performance.now());
  });
  document.title = page.title;
}

/** @param {Response} reply */
async function pageOf(reply) {
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

/** @param {Element} list */
async function refresh(list) {
  const address = new URL(location.href);
  const open = cardsOf(list).filter((card) => card.hasAttribute("data-open"));
  address.searchParams.set("shown", open.map((card) => card.dataset.id).join());
  const reply = await fetch(address, { signal: AbortSignal.timeout(10_000) });
  if (!reply.ok) throw new Error(reply.statusText);
  const page = await pageOf(reply);
  // A call's own page has another form once the call has settled.
  if (page.querySelector("#waiting")) show(list, page);
  else location.reload();
}

/** One at a time, so that an older page never replaces a newer one. */
let refreshing = Promise.resolve();

/** @param {Element} list */
function refreshInTurn(list) {
  /** @param {boolean} isStale */
  const note = (isStale) => void document.body.classList.toggle("stale", isStale);
  refreshing = refreshing.then(() => refresh(list)).then(() => note(false), () => note(true));
  return refreshing;
}

/** @param {Element} list */
async function keepCurrent(list) {
  await refreshInTurn(list);
  setTimeout(keepCurrent, EVERY_MS, list);
}

/** @param {Element} list @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function decide(list, form, button) {
  const card = form.closest("article");
  if (!card || card.ariaBusy) return;
  card.querySelector("[role=alert]")?.remove();
  let trouble = "This card has just changed or moved, so nothing was done. Look, and press again.";
  if (performance.now() - (unsteadySince.get(card) ?? -STEADY_MS) >= STEADY_MS) {
    card.ariaBusy = "true";
    trouble = await post(form, button);
    await refreshInTurn(list);
    card.ariaBusy = null;
  }
  if (trouble) card.append(Object.assign(document.createElement("p"), { role: "alert", textContent: trouble }));
}

/** Gives what went wrong, or nothing. @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function post(form, button) {
  const body = new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
  try {
    const reply = await fetch(form.getAttribute("action") ?? "", { method: "POST", body, redirect: "manual" });
    if (reply.type === "opaqueredirect") return forgetDrafts(form);
    return (await pageOf(reply)).querySelector("#trouble")?.textContent ?? "Nothing was done. Reload the page, and sign in.";
  } catch {
    return "The gateway did not answer. Reload the page to see whether it was done.";
  }
}

/** @param {HTMLFormElement} form */
function forgetDrafts(form) {
  for (const field of form.querySelectorAll("input")) sessionStorage.removeItem(draftName(field));
  return "";
}

adopt(document);
if (waiting) setTimeout(keepCurrent, EVERY_MS, waiting);

addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.closest("form.decide")) sessionStorage.setItem(draftName(target), target.value);
});

addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (waiting?.contains(form)) {
    event.preventDefault();
    void decide(waiting, form, event.submitter);
  } else if (form.method === "post") {
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
    forgetDrafts(form);
  }
});

// A page that the back button has restored takes its forms again.
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

// A link that a command prints has its token in the fragment, which a browser sends to no server.
const token = new URLSearchParams(location.hash.slice(1)).get("token");
if (token) {
  history.replaceState(null, "", location.pathname);
  const field = document.querySelector("input[name=token]");
  if (field instanceof HTMLInputElement) {
    field.value = token;
    field.form?.submit();
  }
}
