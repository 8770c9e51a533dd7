"use strict";
// The server makes all HTML. This asks for it, keeps what is typed, and reads the keyboard.

const POLL_MS = 2000;
const NOTE_MS = 8000;
const LINE = ".lines > :is(.added, .removed, .context)";

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];
const main = find("main");
const words = document.body.dataset;
const task = () => find("#task")?.dataset;

const wholeSections = [];
// Counts the views, so that a late answer cannot land in a later one.
let view = 0;
let lastOpened = null;
let noteTimer;

// Talking to the server

async function ask(request, token = localStorage.token) {
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch("/api", { method: "POST", headers, body: JSON.stringify(request) })
    .catch(() => Promise.reject(new Error(words.gone)));
  if (!response.ok) throw new Error(response.status === 400 ? words.tooLong : words.locked);
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error);
  if (answer.notes?.length) say(answer.notes.join("\n"));
  return answer;
}

function say(text, isError = false) {
  const notes = find("#notes");
  notes.textContent = text;
  notes.classList.toggle("error", isError);
  clearTimeout(noteTimer);
  if (!isError) noteTimer = setTimeout(() => (notes.textContent = ""), NOTE_MS);
}

const complain = (error) => say(error.message, true);

// Puts the answer into `place`, and returns whether that has changed anything.
async function fill(place, request) {
  const asked = view;
  const { html } = await ask(request);
  if (asked !== view || place.shown === html) return false;
  const focused = place.contains(document.activeElement) && document.activeElement.id;
  place.innerHTML = place.shown = html;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  return true;
}

// Views

async function route() {
  const [, kind, secret] = location.hash.match(/^#(token|once)=(.+)/) ?? [];
  if (kind) {
    history.replaceState(null, "", "#/");
    localStorage.token = kind === "token" ? secret : (await ask({}, secret)).token;
  }
  view += 1;
  main.shown = null;
  if (find("#notes.error")) say("");
  const id = decodeURIComponent(location.hash.match(/^#\/task\/(.+)/)?.[1] ?? "");
  await (id ? showTask(id) : showInbox()).catch((error) => {
    main.replaceChildren();
    throw error;
  });
  document.title = `yonabe: ${find("h1").textContent}`;
  if (!id) document.getElementById(`open-${lastOpened}`)?.focus();
  if (kind) ask({ ask: "refresh" }).catch(complain);
}

const showInbox = () => fill(main, { ask: "inbox", whole: wholeSections });

async function showTask(id) {
  if (!(await fill(main, { ask: "task", id }))) return;
  lastOpened = id;
  main.focus();
  scrollTo(0, 0);
  restoreDraft();
  // The first screen is painted before the rest is asked for.
  requestAnimationFrame(() => setTimeout(() => showTheRest(id).catch(complain)));
}

async function showTheRest(id) {
  const [screenshots, diff] = [find("#screenshots"), find("#diff:has(.rest)")];
  await Promise.all([screenshots && fill(screenshots, { ask: "screenshots", id }), diff && completeDiff(diff, id)]);
}

async function completeDiff(diff, id) {
  const asked = view;
  const whole = document.createElement("div");
  await fill(whole, { ask: "diff", id });
  if (asked !== view) return;
  // The lines that are there stay, with the focus and any comment being written.
  const have = diff.querySelectorAll(".file");
  const files = [...whole.children];
  const last = have[have.length - 1];
  const known = last.querySelectorAll(".lines > div").length;
  const counterpart = files[have.length - 1];
  [...counterpart.querySelectorAll(".lines > div")].slice(0, known).forEach((line) => line.remove());
  last.append(...counterpart.querySelectorAll(".lines:not(:empty)"));
  diff.querySelector(".rest").replaceWith(...files.slice(have.length));
  restoreComments();
  if (document.activeElement.closest("#actions")) document.activeElement.scrollIntoView({ block: "center" });
}

const showLog = () => find("#log[open]") && fill(find("#log > div"), { ask: "log", id: task().id });

async function poll() {
  if (document.hidden || !main.shown || main.ariaBusy) return;
  if (!task()) return showInbox();
  const { id, version } = task();
  await showLog();
  const { html: current } = await ask({ ask: "version", id });
  if (current === version || task()?.version !== version) return;
  const fresh = document.createElement("div");
  if (!(await fill(fresh, { ask: "task", id }))) return;
  const now = fresh.querySelector("#task").dataset;
  // News of CI is put in its place. What is being read or typed stays until the person says so.
  find("#task > article").replaceWith(fresh.querySelector("#task > article"));
  task().version = now.version;
  if (["seen", "plan", "status"].every((key) => now[key] === task()[key])) return;
  if (find("#diff, textarea")) find("#changed").hidden = false;
  else await route();
}

async function keepPolling() {
  await poll().catch(complain);
  setTimeout(keepPolling, POLL_MS);
}

// What is typed, which lasts until it is sent or the tab is closed

const draftKey = () => `draft ${task().id}`;
const readDraft = () => JSON.parse(sessionStorage[draftKey()] ?? '{"fields": {}, "comments": []}');

function placeOf(line) {
  const { old, new: now } = line.dataset;
  const { path } = line.closest(".file").dataset;
  return { path, line: Number(now ?? old), is_removed: !now, code: line.textContent };
}

const isSamePlace = (a, b) => ["path", "line", "is_removed", "code"].every((key) => a[key] === b[key]);

function saveDraft({ target }) {
  if (!target.matches("textarea")) return;
  const draft = readDraft();
  if (target.name) {
    draft.fields[target.name] = target.value;
  } else {
    const place = placeOf(target.parentElement.previousElementSibling);
    draft.comments = draft.comments.filter((comment) => !isSamePlace(comment, place));
    if (target.value.trim()) draft.comments.push({ ...place, text: target.value });
  }
  sessionStorage[draftKey()] = JSON.stringify(draft);
  listComments();
}

function restoreDraft() {
  for (const [name, text] of Object.entries(readDraft().fields)) {
    const field = find(`textarea[name=${name}]`);
    if (field) field.value = text;
    field?.closest("details")?.setAttribute("open", "");
  }
  restoreComments();
  listComments();
}

function restoreComments() {
  for (const comment of find(".commentable") ? readDraft().comments : []) {
    const lines = findAll(`[data-${comment.is_removed ? "old" : "new"}="${comment.line}"]`);
    const line = lines.find((line) => isSamePlace(placeOf(line), comment));
    if (line) commentOn(line).value = comment.text;
  }
}

// All that will be sent is listed, a comment whose line has since changed too.
function listComments() {
  const list = find("#comments ul");
  const item = ({ path, line, text }, index) => {
    const item = find("#listed").content.cloneNode(true);
    item.querySelector("span").textContent = `${path}:${line} ${text}`;
    item.querySelector("button").dataset.index = index;
    return item;
  };
  list?.replaceChildren(...readDraft().comments.map(item));
  if (list) list.parentElement.hidden = !list.children.length;
}

function removeComment(button) {
  const draft = readDraft();
  const [removed] = draft.comments.splice(button.dataset.index, 1);
  sessionStorage[draftKey()] = JSON.stringify(draft);
  findAll(".comment").find((it) => isSamePlace(placeOf(it.previousElementSibling), removed))?.remove();
  listComments();
  find("[name=note]").focus();
}

function commentOn(line) {
  if (!line.nextElementSibling?.matches(".comment")) line.after(find("#comment").content.cloneNode(true));
  return line.nextElementSibling.querySelector("textarea");
}

// Actions

async function change(request) {
  if (main.ariaBusy) return;
  main.ariaBusy = "true";
  const key = task() && draftKey();
  try {
    await ask(request);
  } finally {
    main.ariaBusy = null;
  }
  if (!key) return showInbox();
  if (request.ask !== "ready") sessionStorage.removeItem(key);
  location.hash = "#/";
}

async function decide(button, accept) {
  const { project, rule } = button.closest("article").dataset;
  await change({ ask: "rule", project, rule, accept });
  (find("#proposals .stop") ?? main).focus();
}

const ACTIONS = {
  keys: () => find("dialog").showModal(),
  close: () => find("dialog").close(),
  actions: () => focusOn(find("[name=answer]") ?? find("#actions :is([name=note], button)")),
  reload: route,
  remove: removeComment,
  refresh: () => ask({ ask: "refresh" }).then(route),
  all: (button) => wholeSections.push(button.closest("section").id) && showInbox(),
  accept: (button) => decide(button, true),
  drop: (button) => decide(button, false),
  move: (button) => change({ ask: "move", id: button.closest("article").dataset.id, to: button.dataset.to }),
  ready(button) {
    if (readDraft().comments.length && !confirm(button.dataset.sure)) return;
    return change({ ask: "ready", id: task().id, seen: task().seen });
  },
  cancel: (button) => confirm(button.dataset.sure) && change({ ask: "cancel", id: task().id }),
  answer: (form) => change({ ask: "answer", id: task().id, seen: task().seen, text: form.answer.value }),
  approve({ plan }) {
    const edited = plan.value === plan.defaultValue ? null : plan.value;
    return change({ ask: "approve", id: task().id, seen: task().plan, plan: edited });
  },
  retry({ note, now }) {
    const { comments } = readDraft();
    const request = { seen: task().seen, comments, note: note.value, now: now.checked };
    return change({ ask: "retry", id: task().id, request });
  },
};

const act = (element) => Promise.resolve(ACTIONS[element.dataset.do](element)).catch(complain);

addEventListener("click", ({ target }) => {
  if (target.matches("button[data-do]")) act(target);
  // The number is all of a line that lies outside its code.
  else if (target.matches(`.commentable ${LINE}`)) commentOn(target).focus();
  else if (target.matches(".screenshots img")) target.closest(".screenshots").classList.toggle("large");
  else if (target.id === "notes") say("");
});
addEventListener("submit", (event) => {
  event.preventDefault();
  act(event.target);
});
addEventListener("input", saveDraft);
addEventListener("toggle", ({ target }) => target.id === "log" && showLog()?.catch(complain), true);

// The keyboard

function focusOn(element) {
  if (element?.matches(".lines > div")) element.tabIndex = -1;
  element?.focus();
}

// To the next of `stops` after the focus, or with a `direction` of -1 to the one before it.
function step(stops, direction) {
  const from = document.activeElement;
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const isOnThatSide = (stop) => from.compareDocumentPosition(stop) & side;
  focusOn(direction > 0 ? stops.find(isOnThatSide) : stops.findLast(isOnThatSide));
}

function startsOfChanges() {
  const isChange = (line) => line?.matches(".added, .removed");
  return findAll(".lines > div").filter((line, at, all) => isChange(line) && !isChange(all[at - 1]));
}

const KEYS = {
  j: () => step(findAll(`.stop, ${LINE}`), 1),
  k: () => step(findAll(`.stop, ${LINE}`), -1),
  n: () => step(startsOfChanges(), 1),
  p: () => step(startsOfChanges(), -1),
  c: (line) => line.matches(`.commentable ${LINE}`) && commentOn(line).focus(),
  a: ACTIONS.actions,
  u: () => (location.hash = "#/"),
  "?": ACTIONS.keys,
};

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  // An input method uses Enter and Escape itself.
  if (event.isComposing || find("dialog").open) return;
  if (!target.matches("textarea")) {
    if (hasModifier || !Object.hasOwn(KEYS, key)) return;
    event.preventDefault();
    return KEYS[key](target);
  }
  const isSending = key === "Enter" && hasModifier;
  if (isSending && target.form) return target.form.requestSubmit();
  if (!isSending && key !== "Escape") return;
  const comment = target.closest(".comment");
  focusOn(comment?.previousElementSibling ?? target.form.querySelector(":scope > button"));
  if (!target.value.trim()) comment?.remove();
});

addEventListener("hashchange", () => route().catch(complain));
route().catch(complain).then(() => setTimeout(keepPolling, POLL_MS));
