import { setImmediate } from 'node:timers/promises';
import type { Clearance } from '../access/clearance.js';
import { overseesAll } from '../access/clearance.js';
import { keptMappings } from '../config/kept.js';
import { UserError } from '../errors/user-error.js';
import { loadRules, THE_SERVICE } from '../ledger/weights.js';
import type { Verdict } from '../stix/feedback.js';
import { organisationOf } from '../store/accounts/contributors.js';
import { readAudit } from '../store/audit/audit.js';
import { slices } from '../store/batch.js';
import { listCollections } from '../store/collections.js';
import { contributedBetween, repeatedBetween } from '../store/ledger/contributed.js';
import { findRepeats } from '../store/ledger/repeats.js';
import { inTurn } from '../store/ledger/turns.js';
import { findMentions } from '../store/ledger/values.js';
import { feedbackGiven, tallyFeedback } from '../store/review/feedback.js';
import type { Context } from './operation.js';
import { currentIndex } from './operation.js';

/** One organisation's part in a period. Scripts read these by position in CSV: add new ones at the end. */
export interface Contribution {
  organisation: string;
  accounts: string[];
  /** The distinct values that it put forward. The next four count among these, as they stand now. */
  contributed: number;
  /** No other organisation names it, nor the service. */
  unique: number;
  /** Another organisation has seen it. */
  sighted: number;
  /** It is called a false positive, and no reviewer has rejected that. */
  falsePositives: number;
  guarded: number;
  /** The values that it reported as seen, and as false positives. */
  sightingsGiven: number;
  falsePositivesGiven: number;
  /** The objects that its polls returned, and the values that it looked up. */
  fetched: number;
  lookedUp: number;
}

const HEADINGS: Record<keyof Contribution, string> = {
  organisation: 'organisation',
  accounts: 'accounts',
  contributed: 'contributed',
  unique: 'unique',
  sighted: 'sighted',
  falsePositives: 'false',
  guarded: 'guarded',
  sightingsGiven: 'sightings_given',
  falsePositivesGiven: 'false_given',
  fetched: 'fetched',
  lookedUp: 'looked_up',
};

/** With its headings first, as CSV has it. */
export function contributionTable(rows: readonly Contribution[]): (string | number)[][] {
  const keys = Object.keys(HEADINGS) as (keyof Contribution)[];
  return [
    Object.values(HEADINGS),
    ...rows.map((row) => keys.map((key) => (key === 'accounts' ? row.accounts.join(' ') : row[key]))),
  ];
}

export function requireOversight(operator: Clearance): void {
  if (!overseesAll(operator))
    throw new UserError(
      'The report takes the ceiling TLP:RED and a grant to read every collection.',
      'forbidden',
    );
}

/** For each organisation with an account, present or removed, and for the service. `until` is not included. */
export async function reportContributions(
  context: Context,
  since: number,
  until: number,
): Promise<Contribution[]> {
  requireOversight(context.operator);
  if (since >= until) throw new UserError('--since must be before --until.', 'invalid');
  await currentIndex(context);
  const { read: db } = context.store;
  const { contributors, guards } = await loadRules(db, await keptMappings(db));
  const views = new Set((await listCollections(db)).flatMap(({ key, kind }) => (kind === 'view' ? key : [])));
  const whose = (account: string | null): string =>
    account === null ? THE_SERVICE : organisationOf(contributors, account);
  const rows = new Map<string, Contribution>();
  function rowOf(
    account: string | null,
    name = account === 'operator' ? '(imported)' : account,
  ): Contribution {
    const row = rows.get(whose(account)) ?? {
      organisation: contributors.get(account ?? '')?.organisation ?? name ?? '(the service)',
      accounts: [],
      ...{ contributed: 0, unique: 0, sighted: 0, falsePositives: 0, guarded: 0 },
      ...{ sightingsGiven: 0, falsePositivesGiven: 0, fetched: 0, lookedUp: 0 },
    };
    rows.set(whose(account), row);
    return row;
  }
  for (const { id, name, removedAt } of contributors.values())
    if (removedAt === null || removedAt >= since)
      rowOf(id).accounts.push(removedAt === null ? name : `${name} (removed)`);

  let entries = 0;
  for await (const { action, account, detail } of readAudit(db, {
    since,
    until,
    actions: ['read', 'lookup', 'push'],
  })) {
    if (++entries % 1000 === 0) await setImmediate();
    const row = rowOf(String(detail.accountId), account);
    if (action === 'lookup') row.lookedUp += Number(detail.count);
    else if (detail.endpoint === 'objects' || detail.endpoint === 'object')
      row.fetched += Number(detail.count);
  }
  const given: Partial<Record<Verdict, 'sightingsGiven' | 'falsePositivesGiven'>> = {
    seen: 'sightingsGiven',
    'false-positive': 'falsePositivesGiven',
  };
  for (const { account, verdict, count } of await feedbackGiven(db, since, until)) {
    const column = given[verdict];
    if (column) rowOf(account)[column] += count;
  }

  const keysByRow = new Map<Contribution, Set<string>>();
  function add(named: readonly { owner: string | null; key: string; collection: number }[]): void {
    for (const { owner, key } of named.filter(({ collection }) => !views.has(collection)))
      keysByRow.set(rowOf(owner), (keysByRow.get(rowOf(owner)) ?? new Set<string>()).add(key));
  }
  for await (const named of contributedBetween(db, since * 1000, until * 1000)) add(named);
  add(await repeatedBetween(db, since, until));

  for (const [organisation, row] of rows) {
    for (const keys of slices([...(keysByRow.get(row) ?? [])])) {
      const mentions = (await inTurn(() => findMentions(db, keys))).filter(
        ({ role, revoked, collection }) =>
          (role === 'indicated' || role === 'observed') && !revoked && !views.has(collection),
      );
      const repeats = await findRepeats(
        db,
        mentions.map(({ id }) => id),
      );
      const shared = mentions.filter(({ owner, collection, id }) =>
        [owner, ...(repeats.get(`${collection} ${id}`) ?? []).map(({ account }) => account)].some(
          (account) => whose(account) !== organisation,
        ),
      );
      const feedback = await tallyFeedback(db, keys, context.operator.maxTlp);
      const distinct = (named: readonly { key: string }[]): number =>
        new Set(named.map(({ key }) => key)).size;
      row.contributed += keys.length;
      row.unique += keys.length - distinct(shared);
      row.sighted += distinct(
        feedback.filter(({ verdict, account }) => verdict === 'seen' && whose(account) !== organisation),
      );
      row.falsePositives += distinct(feedback.filter(({ verdict }) => verdict === 'false-positive'));
      row.guarded += keys.filter((key) => guards.on(key)).length;
    }
  }
  return [...rows.values()].sort(
    (a, b) => b.contributed - a.contributed || a.organisation.localeCompare(b.organisation),
  );
}
