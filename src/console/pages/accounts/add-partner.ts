import { UserError } from '../../../errors/user-error.js';
import { addAccount, requireAccount } from '../../../operations/accounts.js';
import { formCard } from '../../view/forms.js';
import { html } from '../../view/html.js';
import { heading, linkButton } from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { accountFields, changeInForm } from './account-form.js';
import { showIssued } from './credentials.js';
import { accountPage } from './partner.js';
import { partnerPath } from './partners.js';

export async function newPartnerPage(visit: Visit): Promise<Page> {
  const fields = html`<label>Name <input name="name" value="${visit.field('name')}" required autofocus autocomplete="off" maxlength="128" placeholder="Such as acme-siem"></label>
    ${await accountFields(visit)}
    <div class="row"><button class="primary">Add the partner</button>${linkButton(visit.href('/partners'), 'Cancel')}</div>`;
  const body = html`${heading('Add a partner', 'One account serves for TAXII, lists and this console. Its secret is on the next page.')}${formCard(visit, '/add-partner', fields)}`;
  return { title: 'Add a partner', section: '/partners', body };
}

export async function addPartner(visit: Visit): Promise<Reply> {
  const change = await changeInForm(visit);
  if (!change.grants?.length && !change.operator)
    throw new UserError('Choose at least one grant.', 'invalid');
  const { name, secret } = await addAccount(visit, { ...change, name: visit.field('name') });
  return showIssued(visit, partnerPath({ name }), secret, async (issued) =>
    accountPage(visit, await requireAccount(visit.db, name), issued),
  );
}
