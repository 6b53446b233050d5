import { counted } from '../../../formats/words.js';
import { isJsonObject } from '../../../stix/object.js';
import type { AuditEntry } from '../../../store/audit/audit.js';

type Detail = AuditEntry['detail'];

/** What was done to an account is filed under that account, with `by` for who did it. */
const ABOUT_AN_ACCOUNT = [
  'account-added',
  'account-changed',
  'account-removed',
  'secret-rotated',
  'token-rotated',
];

export function actorOf({ action, account, detail }: AuditEntry): string {
  if (action.startsWith('login-')) return 'Someone';
  return String((ABOUT_AN_ACCOUNT.includes(action) ? detail.by : account) ?? detail.by ?? 'The bridge');
}

function inWords(value: unknown): string {
  if (Array.isArray(value)) return value.map(inWords).join(' ') || 'none';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  return isJsonObject(value) ? changesIn(value) : String(value ?? 'none');
}

function changesIn(changes: unknown): string {
  return Object.entries(isJsonObject(changes) ? changes : {})
    .map(([key, value]) => {
      const name = key.replace(/[A-Z]/g, ' $&').replaceAll('-', ' ').toLowerCase().replace('tlp', 'TLP');
      return isJsonObject(value) && 'to' in value
        ? `${name} from ${inWords(value.from)} to ${inWords(value.to)}`
        : `${name} ${inWords(value)}`;
    })
    .join('; ');
}

const because = ({ reason }: Detail): string => (reason ? `: ${reason}` : '');
const some = (count: unknown, noun: string): string =>
  counted(Array.isArray(count) ? count.length : Number(count ?? 0), noun);
const part = (detail: unknown, name: string): unknown => (isJsonObject(detail) ? detail[name] : undefined);

/** By action. `where` is the collection, and `whose` the entry's account. */
const SENTENCES: Record<string, (detail: Detail, where: string, whose: string) => string> = {
  read: ({ count, endpoint }, where) =>
    `polled ${where} and got ${some(count, endpoint === 'manifest' || endpoint === 'versions' ? 'record' : 'object')}`,
  push: ({ counts }, where) =>
    `pushed ${some(part(counts, 'total'), 'object')} to ${where}${part(counts, 'failure') ? `, of which ${part(counts, 'failure')} failed` : ''}`,
  'push-refused': (detail) =>
    `had a push to ${detail.target} turned away with ${detail.status}${because(detail)}`,
  delete: ({ objectId = 'an object' }, where) => `deleted ${objectId} from ${where}`,
  'list-fetch': ({ file, status }, where) =>
    `fetched ${file} of ${where}${status === 304 ? ', which had not changed' : ''}`,
  lookup: ({ count, found }) => `looked up ${some(count, 'value')}, and found ${found}`,
  feedback: ({ verdict }) => (verdict === 'seen' ? 'reported a sighting' : 'reported a false positive'),
  'login-failed': ({ reason }, _, whose) =>
    `failed to log in${whose && ` as ${whose}`}: ${String(reason).replaceAll('-', ' ')}`,
  'login-throttled': () => 'failed to log in so often that the address was slowed down',
  'account-added': ({ settings }, _, whose) =>
    `added the account ${whose}, with the grants ${inWords(part(settings, 'grants'))} and the ceiling ${part(settings, 'maxTlp')}`,
  'account-changed': ({ changes }, _, whose) => `changed the account ${whose}: ${changesIn(changes)}`,
  'secret-rotated': (_, __, whose) => `issued a new secret for ${whose}`,
  'token-rotated': ({ revoked }, _, whose) =>
    `${revoked ? 'ended the' : 'issued a new'} list token of ${whose}`,
  'account-removed': (_, __, whose) => `removed the account ${whose}`,
  'account-purged': ({ name }) => `purged all that ${name} had pushed`,
  'console-login': ({ sso }) => `signed in${sso ? ` as ${sso}, by single sign-on` : ''}`,
  'console-logout': () => 'signed out',
  'console-read': ({ page, count, objectIds }, where) =>
    page === 'download'
      ? `downloaded ${some(count ?? objectIds, 'item')}${where && ` from ${where}`}`
      : `opened a page (${page})${where && ` of ${where}`}`,
  withdraw: (detail) => `withdrew ${detail.value}${because(detail)}`,
  'withdraw-refused': ({ values }) => `was not allowed to withdraw ${values}`,
  restore: ({ value }) => `restored ${value}`,
  'revocations-approved': ({ objects }, where) =>
    `approved the revocation of ${some(objects, 'object')} in ${where}`,
  'push-retried': (_, where) => `retried a refused push to ${where}`,
  'push-dropped': (_, where) => `dropped a refused push to ${where}`,
  'report-added': (_, where) => `filed a report in ${where}`,
  'report-edited': (_, where) => `edited a report in ${where}`,
  'report-removed': (_, where) => `removed a report from ${where}`,
  import: (_, where) => `imported objects into ${where}`,
  'collection-added': ({ alias }) => `added the collection ${alias}`,
  'collection-changed': ({ changes }, where) => `changed the collection ${where}: ${changesIn(changes)}`,
  'view-added': ({ alias, settings }) => `added the view ${alias}: ${changesIn(settings)}`,
  'view-changed': ({ alias, changes }) => `changed the view ${alias}: ${changesIn(changes)}`,
  'view-removed': ({ alias }) => `removed the view ${alias}`,
  'source-added': ({ name }) => `added the source ${name}`,
  'source-changed': ({ name, changes }) =>
    `changed the source ${name}: ${Object.keys(changes ?? {}).join(', ')}`,
  'source-removed': ({ name }) => `removed the source ${name}`,
  'source-polled': ({ name }) => `polled the source ${name}`,
  'source-approved': ({ name, gone }) =>
    `approved the revocation of ${some(gone, 'object')} that the source ${name} had dropped`,
  'warninglist-added': ({ name, entries, listAction }) =>
    `loaded the warninglist ${name}, to ${listAction} ${some(entries, 'value')}`,
  'warninglist-removed': ({ name }) => `removed the warninglist ${name}`,
  'guard-excepted': (detail) => `let ${detail.value} past the guards${because(detail)}`,
  'guard-restored': ({ value }) => `put ${value} under the guards again`,
  'review-approved': ({ objects, from, items }, where) =>
    items
      ? `approved ${some(items, 'false positive')}`
      : `approved ${some(objects, 'object')} from ${from} for ${where}`,
  'review-rejected': (detail, where) =>
    `rejected ${detail.item ? `${some(detail.objects, 'object')} for ${where}` : some(detail.values, 'false positive')}${because(detail)}`,
  'audit-gap': ({ dropped }) => `could not write ${dropped} entries of this log`,
};

export function hasSentence(action: string): boolean {
  return Object.hasOwn(SENTENCES, action);
}

/** What follows the actor's name. */
export function deedOf({ action, account, detail }: AuditEntry, where: string): string {
  return hasSentence(action)
    ? (SENTENCES[action]?.(detail, where, account ?? '') ?? '')
    : `did this: ${action}`;
}
