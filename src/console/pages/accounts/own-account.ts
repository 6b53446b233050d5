import { rightsIn } from '../../../access/caller.js';
import { requireAccount } from '../../../operations/accounts.js';
import { listPushes } from '../../../operations/pushes.js';
import { html } from '../../view/html.js';
import { card, heading } from '../../view/widgets.js';
import type { Page, Visit } from '../../visit.js';
import { pushCards } from '../oversight/pushes.js';
import { connectionSheet, listUrlsCard } from './connection-sheet.js';
import type { AccountPlace } from './credentials.js';
import { credentialForms, issuedCard, issuedFor } from './credentials.js';
import { accountFacts } from './partner.js';
import { accountBadges } from './partners.js';

export async function ownAccountPage(visit: Visit, justIssued?: string): Promise<Page> {
  const account = await requireAccount(visit.db, visit.caller.name);
  const issued = await issuedFor(visit, account, justIssued);
  const pushes = await listPushes(visit, 'own');
  const { problems, recent } = pushCards(visit, pushes, false);
  const mayPush = visit.collections.some((collection) => rightsIn(visit.caller, collection).write);
  const body = html`${heading('Your account', html`${account.name} ${accountBadges(account, visit.now)}`)}
    ${issuedCard(account, issued)}
    <div class="split">${card('Account', accountFacts(visit, account))}${card('Credentials', html`<div class="padded stack">${credentialForms(visit, account, '/account')}</div>`)}</div>
    ${connectionSheet(visit, account, issued)}${listUrlsCard(visit, account, issued)}
    ${problems}${(mayPush || pushes.recent.length > 0) && recent}`;
  return { title: 'Your account', section: '/account', body };
}

export function ownPlace(visit: Visit): AccountPlace {
  return { name: visit.caller.name, path: '/account', page: (issued) => ownAccountPage(visit, issued) };
}
