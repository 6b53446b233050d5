import { ago, clip } from '../../../formats/words.js';
import type { Explanation, Finding } from '../../../operations/explain/explain.js';
import { explain, isReceived } from '../../../operations/explain/explain.js';
import { describeOrigin, describeScore, describeSuppression } from '../../../operations/explain/wording.js';
import { timestampMillis } from '../../../stix/timestamp.js';
import { listAccounts } from '../../../store/accounts/accounts.js';
import { defang } from '../../../values/fang.js';
import { options } from '../../view/forms.js';
import type { Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { confidenceOf, defangProse } from '../../view/objects.js';
import type { Tone } from '../../view/widgets.js';
import {
  badge,
  card,
  emptyState,
  facts,
  heading,
  labelChips,
  lines,
  linkButton,
  moment,
  tlpBadge,
  when,
} from '../../view/widgets.js';
import type { Page, Visit } from '../../visit.js';
import { objectPath, valueHref } from '../../visit.js';

const TONES: Record<Finding['state'], Tone> = {
  served: 'good',
  guarded: 'warning',
  expired: 'warning',
  inactive: 'neutral',
  pending: 'neutral',
  revoked: 'error',
  withheld: 'warning',
};

export async function explainPage(visit: Visit): Promise<Page> {
  const { db, field, href } = visit;
  const [text, name] = [field('value'), field('account')];
  const accounts = (await listAccounts(db)).map((account): [string, string] => [
    account.name,
    `for ${account.name}`,
  ]);
  const intro = emptyState(
    'Why is this value not in my SIEM?',
    'Paste an address, domain, URL, hash or CVE, defanged or not. Choose an account to see whether its polls have fetched it.',
  );
  const body = html`${heading('Explain', 'Where a value came from, and why it is served or withheld.')}
    <section class="card"><form class="filters" action="${href('/explain')}">
      <input type="search" name="value" value="${text}" aria-label="Value" placeholder="Such as hxxps://bad[.]example/login" required${!text && html` autofocus`}>
      <select name="account" aria-label="Account">${options([['', 'for any account'], ...accounts], name)}</select>
      <button class="primary">Explain</button></form>
      ${!text && intro}</section>
    ${text && answer(visit, await ask(visit, text, name))}`;
  return { title: 'Explain', section: '/explain', body };
}

async function ask(visit: Visit, text: string, name: string): Promise<Explanation> {
  const { collections } = visit;
  const explanation = await explain(visit, text, name, visit.field('thorough') ? undefined : visit.isLate);
  for (const { collection, object, reports } of explanation.findings) {
    const objectIds = [object ?? [], reports].flat().map(({ id }) => id);
    visit.audit(
      'console-read',
      collections.find(({ id }) => id === collection.id),
      { page: 'explain', objectIds },
    );
  }
  return explanation;
}

function answer(visit: Visit, { value, ok, summary, standing, block, findings, notes }: Explanation): Html {
  const { href } = visit;
  const defanged = defang(value);
  const isHurried = !visit.field('thorough') && findings.some(({ receipt }) => receipt?.state === 'passed');
  const further = href('/explain', { value: defanged, account: visit.field('account'), thorough: 'yes' });
  const isLive = findings.some(({ state }) => ['served', 'guarded', 'expired', 'inactive'].includes(state));
  return html`<section class="card answer ${ok ? 'good' : 'warning'}">
      <div><h2><code class="value">${clip(defanged, 500)}</code></h2><p>${summary}</p>
        ${block && html`<p class="muted">${describeSuppression(block)}</p>`}
        ${notes.length > 0 && html`<ul class="muted">${notes.map((note) => html`<li>${note}</li>`)}</ul>`}</div>
      <div class="row">${isHurried && linkButton(further, 'Search the audit log further')}${standing && linkButton(valueHref(visit, value), 'About this value')}${isLive && linkButton(href('/revocations', { value: defanged }), 'Withdraw…')}</div>
    </section>
    <div class="findings">${findings.map((finding) => findingCard(visit, finding))}</div>`;
}

function findingCard({ href, now }: Visit, finding: Finding): Html {
  const { collection, state, reason, tlp, object, reports, scores, receipt } = finding;
  const reportLinks = reports.map(
    ({ id, title, tlp: marking }) =>
      html`<a href="${href(objectPath(collection, id))}"><bdi>${defangProse(clip(title, 200))}</bdi></a> ${tlpBadge(marking)}`,
  );
  const body = facts([
    ['Why', state !== 'served' && reason],
    [
      'Account',
      receipt &&
        html`${badge(receipt.state.replaceAll('-', ' '), isReceived(receipt) ? 'good' : 'warning')} ${receipt.reason}`,
    ],
    ['From', describeOrigin(finding)],
    ['Reports', lines([...reportLinks, ...(finding.moreReports ? ['and more'] : [])])],
    ['Scores', lines(scores.map((score) => html`<bdi>${score.source}</bdi>: ${describeScore(score)}`))],
    ['Confidence', object && (confidenceOf({ confidence: object.confidence }) ?? 'None: it has no score')],
    ['Marking', tlp && tlpBadge(tlp)],
    ['Labels', labelChips(object?.labels.slice(0, 30).map((label) => defangProse(clip(label, 100))) ?? [])],
    [
      'Valid until',
      object?.validUntil &&
        html`${moment(object.validUntil)} <span class="muted">(${ago(timestampMillis(object.validUntil), now)})</span>`,
    ],
    [
      'Object',
      object &&
        html`<a href="${href(objectPath(collection, object.id))}"><code>${object.id}</code></a>, added ${when(Date.parse(object.addedAt), now)}`,
    ],
  ]);
  return card(html`<bdi>${collection.title}</bdi>`, body, badge(state, TONES[state]));
}
