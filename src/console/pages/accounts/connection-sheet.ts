import { callerOf, rightsIn } from '../../access/caller.js';
import { tlpName } from '../../formats/words.js';
import type { Account } from '../../store/accounts/accounts.js';
import { type Html, html } from '../view/html.js';
import { card, copyButton } from '../view/widgets.js';
import type { Visit } from '../visit.js';

/** All that a partner needs to set up a client, as text to paste into a message. */
export function connectionSheet(
  { publicUrl, collections }: Visit,
  account: Account,
  secret: string | undefined,
): Html {
  const root = `${publicUrl}/intel/`;
  const line = (name: string, value: string): string => `${name.padEnd(15)}${value.replace(/\s/g, ' ')}`;
  const granted = collections
    .map((collection) => ({ collection, rights: rightsIn(callerOf(account), collection) }))
    .filter(({ rights }) => rights.read || rights.write);
  const first = granted.find(({ rights }) => rights.read)?.collection;
  const lines = [
    line('Protocol', 'TAXII 2.1, with Basic authentication'),
    line('Discovery URL', `${publicUrl}/taxii2/`),
    line('API root', root),
    line('User name', account.name),
    line('Password', secret ?? '(shown once, when it was issued)'),
    line('Shared up to', tlpName(account.maxTlp)),
    ...(account.liveOnly
      ? [line('Indicators', 'Live ones only. Fetch everything each time, and drop what is no longer there')]
      : []),
    ...granted.flatMap(({ collection: { title, id }, rights }) => [
      '',
      line(
        'Collection',
        `${title} (${(['read', 'write'] as const).filter((right) => rights[right]).join(', ')})`,
      ),
      line('  Id', id),
      line('  URL', `${root}collections/${id}/`),
    ]),
    '',
    'To test it (curl asks for the password):',
    `curl -u ${account.name} -H 'Accept: application/taxii+json;version=2.1' \\`,
    `  '${root}collections/${first ? `${first.id}/objects/?limit=5` : ''}'`,
  ];
  return card(
    'Connection sheet',
    html`<pre id="sheet" tabindex="0">${lines.join('\n')}</pre>`,
    copyButton('sheet', 'Copy the sheet'),
  );
}
