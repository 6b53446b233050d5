// What forms gain from script: typed text that outlasts Back and a reload, live counts, dropped files, and keys.
const COUNT_AFTER_MS = 300;
const forms = [...document.querySelectorAll('form[method=post]')];

function typedControls(form) {
  return [...form.elements].filter(
    ({ name, type }) => name && !['hidden', 'password', 'file', 'submit'].includes(type),
  );
}

function nameOf(control) {
  const { form, name, type, value } = control;
  return `${form.getAttribute('action')} ${name} ${type === 'checkbox' ? value : ''}`;
}

const stateOf = (control) => (control.type === 'checkbox' ? 'checked' : 'value');

/** What is typed belongs to one entry of the history, and is kept in the tab until sign-out. */
function keepDrafts(account) {
  const last = JSON.parse(sessionStorage.getItem('last-typed') ?? '{}');
  // The way through the sign-in page has replaced the entry.
  const isReturn = sessionStorage.getItem('signing-in') && last.address === location.href;
  sessionStorage.removeItem('signing-in');
  const entry = history.state?.entry ?? (isReturn ? last.entry : Math.random());
  history.replaceState({ entry }, '');
  const key = `draft ${account} ${entry}`;
  const draft = JSON.parse(sessionStorage.getItem(key) ?? '{}');

  for (const form of forms) {
    const typed = typedControls(form).filter((control) => nameOf(control) in draft);
    for (const control of typed) {
      control[stateOf(control)] = draft[nameOf(control)];
      control.closest('details')?.setAttribute('open', '');
    }
    if (typed.length > 0 && form.elements.was) {
      const note = Object.assign(document.createElement('p'), { className: 'banner neutral' });
      note.textContent = 'This form shows what you last typed into it.';
      form.prepend(note);
    }
    if (typed.length > 0) form.dispatchEvent(new Event('input'));
  }

  document.addEventListener('input', ({ target }) => {
    if (!forms.includes(target.form) || !typedControls(target.form).includes(target)) return;
    draft[nameOf(target)] = target[stateOf(target)];
    try {
      sessionStorage.setItem(key, JSON.stringify(draft));
      sessionStorage.setItem('last-typed', JSON.stringify({ address: location.href, entry }));
    } catch {
      // A long log may not fit.
    }
  });
  document.querySelector('[data-sign-out]').addEventListener('click', () => sessionStorage.clear());
}

/** The name alone: a secret is kept nowhere. */
function keepAccountName(input) {
  sessionStorage.setItem('signing-in', 'yes');
  input.value ||= history.state?.name ?? '';
  input.addEventListener(
    'change',
    () => /^[\da-f]{64}$/.test(input.value) || history.replaceState({ name: input.value }, ''),
  );
}

function setUpCount(output) {
  const form = output.closest('form');
  let timer;
  let asking;
  async function count(signal) {
    const fields = [...new FormData(form)].filter(([name]) => name !== 'token' && name !== 'once');
    const reply = await fetch(`${output.dataset.count}?${new URLSearchParams(fields)}`, { signal }).catch(
      () => undefined,
    );
    const text = reply?.ok && !reply.redirected && (await reply.text().catch(() => undefined));
    if (signal.aborted) return;
    const { body } = new DOMParser().parseFromString(text || 'It cannot be counted now.', 'text/html');
    output.replaceChildren(...body.childNodes);
    output.removeAttribute('aria-busy');
  }
  form.addEventListener('input', () => {
    output.setAttribute('aria-busy', 'true');
    clearTimeout(timer);
    asking?.abort();
    asking = new AbortController();
    timer = setTimeout(count, COUNT_AFTER_MS, asking.signal);
  });
}

/** A file that is dropped anywhere on the form is its file. */
function setUpDrop(input) {
  const { form } = input;
  const hasFiles = (event) => event.dataTransfer.types.includes('Files');
  form.addEventListener('dragover', (event) => hasFiles(event) && event.preventDefault());
  form.addEventListener('drop', (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event('change'));
  });
  input.addEventListener('change', () => {
    const { mostBytes } = input.dataset;
    const isTooLarge = input.files[0]?.size > mostBytes;
    input.setCustomValidity(
      input.files.length > 1
        ? 'Give one file at a time.'
        : isTooLarge
          ? `The file is over ${mostBytes / 2 ** 20} MiB.`
          : '',
    );
    input.reportValidity();
  });
}

function setUpQueue(form) {
  const rows = [...form.querySelectorAll('[data-row]')];
  const all = form.querySelector('[data-tick-all]');
  all.addEventListener('change', () => {
    for (const row of rows) if (row.checked !== all.checked) row.click();
  });
  document.addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      target.closest('textarea, select, input:not([type=checkbox])')
    )
      return;
    const at = rows.findIndex((row) => row.closest('tr').contains(target));
    const control = [...form.querySelectorAll('[data-key]')].find(({ dataset }) => dataset.key === key);
    if (key === 'j' || key === 'k') rows[Math.max(0, at + (key === 'j' ? 1 : -1))]?.focus();
    else if (key === 'x') rows[at]?.click();
    else if (key === 'o') rows[at]?.closest('tr').querySelector('[data-open], summary')?.click();
    else if (!control) return;
    if (control?.name === 'decision' && !rows.some(({ checked }) => checked)) rows[at]?.click();
    control?.click();
    event.preventDefault();
  });
}

document.querySelectorAll('[data-count]').forEach(setUpCount);
document.querySelectorAll('input[type=file]').forEach(setUpDrop);
forms.filter((form) => form.querySelector('[data-tick-all]')).forEach(setUpQueue);

for (const area of document.querySelectorAll('[data-one-line]')) {
  area.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    area.form.requestSubmit();
  });
}

try {
  const accountName = document.querySelector('[autocomplete=username]');
  if (accountName) keepAccountName(accountName);
  else if (document.body.dataset.account) keepDrafts(document.body.dataset.account);
} catch {
  // The browser refuses storage.
}
