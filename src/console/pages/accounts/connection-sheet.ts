import { callerOf, rightsIn } from '../../../access/caller.js';
import { FILES } from '../../../formats/lists/catalogue.js';
import { tlpName } from '../../../formats/words.js';
import type { Account } from '../../../store/accounts/accounts.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { badge, card, copyButton, labelChips, table } from '../../view/widgets.js';
import type { Visit } from '../../visit.js';
import type { Issued } from './credentials.js';

/** All that a partner needs to set up a client, as text to paste into a message. */
export function connectionSheet(
  { publicUrl, collections }: Visit,
  account: Account,
  { secret, token }: Issued,
): Html {
  const root = `${publicUrl}/intel/`;
  const line = (name: string, value: string): string => `${name.padEnd(15)}${value.replace(/\s/g, ' ')}`;
  const granted = collections
    .map((collection) => ({ collection, rights: rightsIn(callerOf(account), collection) }))
    .filter(({ rights }) => rights.read || rights.write);
  const first = granted.find(({ rights }) => rights.read)?.collection;
  const sheet = [
    line('Protocol', 'TAXII 2.1, with Basic authentication'),
    line('Discovery URL', `${publicUrl}/taxii2/`),
    line('API root', root),
    line('Console', `${publicUrl}/console/`),
    line('User name', account.name),
    line('Password', secret ?? '(shown once, when it was issued)'),
    line('Shared up to', tlpName(account.maxTlp)),
    ...(account.liveOnly
      ? [line('Indicators', 'Live ones only. Fetch everything each time, and drop what is no longer there')]
      : []),
    ...granted.flatMap(({ collection: { title, id, alias }, rights }) => [
      '',
      line(
        'Collection',
        `${title} (${(['read', 'write'] as const).filter((right) => rights[right]).join(', ')})`,
      ),
      line('  Id', id),
      line('  URL', `${root}collections/${id}/`),
      ...(rights.read
        ? [
            line('  List', `${listRoot(publicUrl, token)}/lists/${alias}/ip.txt`),
            line('  MISP feed', `${listRoot(publicUrl, token)}/misp/${alias}/`),
          ]
        : []),
    ]),
    '',
    'To test it (curl asks for the password):',
    `curl -u ${account.name} -H 'Accept: application/taxii+json;version=2.1' \\`,
    `  '${root}collections/${first ? `${first.id}/objects/?limit=5` : ''}'`,
  ];
  return card(
    'Connection sheet',
    html`<pre id="sheet" tabindex="0">${sheet.join('\n')}</pre>`,
    copyButton('sheet', 'Copy the sheet'),
  );
}

function listRoot(publicUrl: string, token: string | undefined): string {
  return token ? `${publicUrl}/t/${token}` : publicUrl;
}

export function listUrlsCard(visit: Visit, account: Account, { token }: Issued): Content {
  const { publicUrl, collections } = visit;
  const readable = collections.filter((collection) => rightsIn(callerOf(account), collection).read);
  const rows = readable.map(({ title, alias, kind }) => [
    html`<bdi>${title}</bdi> ${kind === 'view' && badge('view')}`,
    html`<code id="list-${alias}">${listRoot(publicUrl, token)}/lists/${alias}/ip.txt</code>`,
    copyButton(`list-${alias}`),
  ]);
  const login = token
    ? 'These hold the token, and need no login.'
    : html`They take the account's name and secret. For a device that cannot log in, put <code>/t/TOKEN</code> before <code>/lists</code>.`;
  const advice = html`<div class="padded stack ruled"><p class="hint">${login} Give a blocking device a view where there is one. In place of <code>ip.txt</code>:</p>
    <p>${labelChips(FILES.filter((file) => file !== 'ip.txt'))}</p></div>`;
  return rows.length > 0 && card('List URLs', html`${table(['Collection', 'URL', ''], rows)}${advice}`);
}
