import { parseGrants } from '../../../access/account-input.js';
import { grantCovers } from '../../../access/caller.js';
import { encloses, lowerCeiling } from '../../../access/clearance.js';
import { UserError } from '../../../errors/user-error.js';
import { isoTime, number } from '../../../formats/words.js';
import type { AccountChange } from '../../../operations/accounts.js';
import { parseTlp, tlpRank } from '../../../stix/tlp.js';
import type { Account, Grant } from '../../../store/accounts/accounts.js';
import { listAccounts, RIGHTS } from '../../../store/accounts/accounts.js';
import type { Choices, Control, Values } from '../../view/forms.js';
import { asValues, baseline, changedIn, controls, TLP_CHOICES } from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { badge, tlpBadge } from '../../view/widgets.js';
import type { Visit } from '../../visit.js';
import { dayField } from '../../visit.js';

const RIGHTS_OFFERED: Choices = [
  ['read', 'Read'],
  ['write', 'Write'],
  ['read,write', 'Read and write'],
  ['read,write,manage', 'Read, write and review'],
];

/** What a grant can be on: `*`, a collection by its id, or a name that no collection has yet. */
function targetsOf(
  { collections }: Visit,
  account?: Account,
): { id: string; label: Content; grants: Grant[] }[] {
  const grants = account?.grants ?? [];
  const named = grants.filter(({ collection }) => collection !== '*');
  const known = collections.map((collection) => ({
    collection,
    own: named.filter((grant) => grantCovers(grant, collection)),
  }));
  return [
    {
      id: '*',
      label: 'All collections, also future ones',
      grants: grants.filter(({ collection }) => collection === '*'),
    },
    ...known
      .filter(({ collection, own }) => collection.exposed || own.length > 0)
      .map(({ collection: { id, title, kind, settings }, own }) => ({
        id,
        label: html`<bdi>${title}</bdi> ${kind === 'view' ? badge('view') : tlpBadge(settings.defaultTlp)}`,
        grants: own,
      })),
    ...named
      .filter((grant) => !collections.some((collection) => grantCovers(grant, collection)))
      .map((grant) => ({ id: grant.collection, label: `${grant.collection} (unknown)`, grants: [grant] })),
  ];
}

async function controlsOf(
  visit: Visit,
  account?: Account,
): Promise<Record<'basics' | 'grants' | 'switches' | 'limits', Control[]>> {
  const { caller, collections } = visit;
  const organisations = (await listAccounts(visit.db)).flatMap(({ organisation }) => organisation ?? []);
  const grants = targetsOf(visit, account).flatMap(({ id, label }): Control[] => {
    const isView = collections.some((each) => each.id === id && each.kind === 'view');
    const offered = RIGHTS_OFFERED.filter(
      ([rights]) =>
        (!isView || rights === 'read') &&
        encloses(caller, { ...caller, grants: parseGrants([`${id}:${rights}`]) }, collections),
    );
    return [{ name: `grant:${id}`, label, kind: 'line', choices: [['', 'No grant'], ...offered] }];
  });
  return {
    basics: [
      {
        name: 'organisation',
        label: 'Organisation',
        hint: 'Its accounts count as one contributor.',
        suggestions: [...new Set(organisations)],
      },
      {
        name: 'ceiling',
        label: 'TLP ceiling',
        hint: 'It is never served anything stricter. Unmarked objects count as the marking beside their collection.',
        choices: TLP_CHOICES.slice(0, tlpRank(caller.maxTlp) + 1),
      },
    ],
    grants,
    switches: [
      { name: 'trusted', kind: 'check', label: 'Trusted', hint: 'What it pushes skips review.' },
      {
        name: 'live-only',
        kind: 'check',
        label: 'Live only',
        hint: 'It is served no revoked or expired indicators, as Cortex XSOAR needs.',
      },
      {
        name: 'operator',
        kind: 'check',
        label: 'Operator',
        hint: 'It runs the bridge, within its grants and ceiling.',
      },
    ],
    limits: [
      {
        name: 'sso',
        label: 'Single sign-on',
        hint: 'What the identity provider calls the person who may sign in to it.',
        placeholder: 'Such as ana@example.org',
      },
      {
        name: 'max-confidence',
        kind: 'number',
        label: 'Highest confidence',
        hint: 'What it pushes counts for no more.',
        placeholder: '100',
      },
      { name: 'expires', kind: 'date', label: 'Expires', hint: 'As this day begins, in UTC.' },
      {
        name: 'rate-limit',
        kind: 'number',
        label: 'Requests a minute',
        hint: '0 for no limit.',
        placeholder: "The server's",
      },
      {
        name: 'allow',
        label: 'Addresses',
        hint: 'Addresses and CIDR blocks, with commas between.',
        placeholder: 'Any',
      },
      {
        name: 'certificates',
        label: 'Client certificates',
        hint: 'sha256:HEX, cn:NAME, dns:NAME, email:ADDRESS or uri:URI, with semicolons between.',
      },
      {
        name: 'empty-objects',
        kind: 'check',
        label: 'Empty lists',
        hint: 'An empty reply has "objects": [], as older Elastic needs.',
      },
    ],
  };
}

function valuesOf(visit: Visit, account: Account): Values {
  const grants = targetsOf(visit, account).map(({ id, grants: own }) => {
    const rights = RIGHTS.filter((right) => own.some((grant) => grant.rights.includes(right)));
    return [`grant:${id}`, own.length > 0 ? rights.join(',') || 'none' : ''];
  });
  const { organisation, trusted, operator, sso } = account;
  return asValues({
    ...Object.fromEntries(grants),
    ...{
      organisation,
      trusted,
      operator,
      sso,
      ceiling: account.maxTlp,
      expires: isoTime(account.expiresAt)?.slice(0, 10),
    },
    ...{
      'live-only': account.liveOnly,
      'max-confidence': account.maxConfidence,
      'rate-limit': account.rateLimit,
    },
    ...{
      allow: account.allowlist.join(', '),
      certificates: account.certificates.join('; '),
      'empty-objects': account.emptyObjects,
    },
  });
}

/** The controls of a new account, or of this one. */
export async function accountFields(visit: Visit, account?: Account): Promise<Html> {
  const stored = account ? valuesOf(visit, account) : { ceiling: lowerCeiling('amber', visit.caller.maxTlp) };
  const { basics, grants, switches, limits } = await controlsOf(visit, account);
  const offered = grants.filter(({ name, choices = [] }) => choices.length > 1 || name in stored);
  const isOpen = limits.some(({ name }) => visit.field(name) !== '');
  return html`${baseline(visit, account ? stored : {})}${controls(visit, basics, stored)}
    <fieldset><legend>Grants</legend>${controls(visit, offered, stored)}</fieldset>${controls(visit, switches, stored)}
    <details${isOpen && html` open`}><summary>Sign-on and limits</summary><div class="stack more">${controls(visit, limits, stored)}</div></details>`;
}

export async function changeInForm(visit: Visit, account?: Account): Promise<AccountChange> {
  const changed: Partial<Values> = changedIn(visit, Object.values(await controlsOf(visit, account)).flat());
  const given = <Value>(name: string, read: (text: string) => Value): Value | undefined => {
    const text = changed[name];
    return text === undefined ? undefined : read(text);
  };
  const flag = (name: string): boolean | undefined => given(name, (text) => text === 'true');
  const whole = (name: string, what: string, most: number): number | null | undefined =>
    given(name, (text) => {
      if (/^\d*$/.test(text) && Number(text) <= most) return text === '' ? null : Number(text);
      throw new UserError(`${what} is a whole number from 0 to ${number(most)}.`, 'invalid');
    });
  const targets = targetsOf(visit, account).flatMap(
    ({ id, grants }) => given(`grant:${id}`, (rights) => ({ id, rights, grants })) ?? [],
  );
  const maxTlp = given('ceiling', parseTlp);
  if (!maxTlp && (!account || changed.ceiling !== undefined))
    throw new UserError('Choose a TLP ceiling.', 'invalid');
  const maxConfidence = whole('max-confidence', 'The highest confidence', 100);
  return {
    grants: targets.flatMap(({ id, rights }) => (rights ? `${id}:${rights}` : [])),
    revoke: targets.flatMap(({ id, rights, grants }) => (!rights && grants.length > 0 ? id : [])),
    maxTlp,
    ...{
      operator: flag('operator'),
      trusted: flag('trusted'),
      liveOnly: flag('live-only'),
      emptyObjects: flag('empty-objects'),
    },
    organisation: given('organisation', (text) => text || null),
    sso: given('sso', (text) => text || null),
    maxConfidence: maxConfidence === 100 ? null : maxConfidence,
    rateLimit: whole('rate-limit', 'A rate limit', 1e9),
    expiresAt: given('expires', () => dayField(visit, 'expires') ?? null),
    allowlist: given('allow', (text) => text.split(/[\s,]+/).filter(Boolean)),
    certificates: given('certificates', (text) =>
      text
        .split(';')
        .map((each) => each.trim())
        .filter(Boolean),
    ),
  };
}
