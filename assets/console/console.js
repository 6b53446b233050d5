// Conveniences only: every page and action works without this script.
const PATIENCE_MS = 15_000;
const SYSTEM_DARK = matchMedia('(prefers-color-scheme: dark)');
const root = document.documentElement;
const ROWS_WANTED = 50;
root.classList.add('scripted');

// Before the first paint, so that the other theme never flashes.
try {
  root.dataset.theme = localStorage.getItem('bridge-theme') ?? '';
} catch {
  // The browser refuses storage, so the system's theme stands.
}

function isDark() {
  return root.dataset.theme ? root.dataset.theme === 'dark' : SYSTEM_DARK.matches;
}

function setUpTheme(button) {
  const label = () => {
    button.textContent = isDark() ? 'Light theme' : 'Dark theme';
  };
  label();
  SYSTEM_DARK.addEventListener('change', label);
  button.hidden = false;
  button.addEventListener('click', () => {
    root.dataset.theme = isDark() ? 'light' : 'dark';
    label();
    localStorage.setItem('bridge-theme', root.dataset.theme);
  });
}

function setUpCopy(button) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener('click', async () => {
    const source = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = 'Copied';
    } catch {
      // There is no clipboard API over plain HTTP.
      getSelection().selectAllChildren(source);
      button.textContent = 'Selected: press Ctrl+C';
    }
    setTimeout(() => {
      button.textContent = label;
    }, 2500);
  });
}

/** Replaces an element's content, and keeps the keyboard's place in it. */
function swap(element, fresh) {
  const focused = [...element.querySelectorAll('a')].indexOf(document.activeElement);
  element.replaceChildren(...fresh.childNodes);
  element.querySelectorAll('a')[focused]?.focus({ preventScroll: true });
}

async function fetchPage(address) {
  const reply = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
  // The session has ended.
  if (reply.redirected) location.reload();
  if (!reply.ok || reply.redirected) throw new Error(reply.statusText);
  return new DOMParser().parseFromString(await reply.text(), 'text/html');
}

function refreshLater() {
  const seconds = document.getElementById('main')?.dataset.live;
  if (seconds) setTimeout(refresh, seconds * 1000);
}

async function refresh() {
  const warning = document.getElementById('unreachable');
  try {
    const fresh = await fetchPage(location.href);
    for (const id of ['main', 'sync', 'navigation'])
      swap(document.getElementById(id), fresh.getElementById(id));
    document.getElementById('main').dataset.live = fresh.getElementById('main').dataset.live ?? '';
    document.title = fresh.title;
    warning.hidden = true;
  } catch {
    warning.hidden = false;
    document.title = '(No answer) enclave-bridge';
  }
  root.classList.toggle('unreachable', !warning.hidden);
  refreshLater();
}

/** A search of a large ledger pauses. This follows it until it has filled a page. */
async function keepSearching() {
  const results = document.getElementById('results');
  const paused = () => results?.querySelector('[data-paused]');
  for (let link = paused(); link; link = paused()) {
    const rows = [...results.querySelectorAll('tbody tr')];
    if (rows.length >= ROWS_WANTED) return;
    link.textContent = 'Searching…';
    const fresh = (await fetchPage(link.href).catch(() => undefined))?.getElementById('results');
    link.textContent = 'Keep searching';
    if (!fresh) return;
    if (fresh.querySelector('tbody')) fresh.querySelector('tbody').prepend(...rows);
    else if (rows.length > 0) fresh.querySelector('.empty').replaceWith(results.querySelector('.scroll'));
    else if (!fresh.querySelector('[data-paused]'))
      fresh.querySelector('.empty strong').textContent = 'Nothing matches';
    results.replaceChildren(...fresh.childNodes);
  }
}

document.addEventListener('DOMContentLoaded', () => {
  document.querySelectorAll('[data-theme-switch]').forEach(setUpTheme);
  document.querySelectorAll('[data-copy]').forEach(setUpCopy);
  for (const element of document.querySelectorAll('[data-with-script]')) element.hidden = false;
  refreshLater();
  keepSearching();
});

// A page that the browser kept in memory for Back would show what is no longer so.
addEventListener('pageshow', (event) => event.persisted && location.reload());

document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target.closest('input, select, textarea'))
    return;
  event.preventDefault();
  document.querySelector('[data-shortcut]')?.focus();
});
