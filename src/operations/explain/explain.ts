import { type Clearance, mayRead, maySee, maySeeUnmarked } from '../../access/clearance.js';
import { keptMappings } from '../../config/kept.js';
import { UserError } from '../../errors/user-error.js';
import { clip } from '../../formats/words.js';
import { markingOf } from '../../ledger/reader.js';
import { decisive, loadRules, readWeighed } from '../../ledger/weights.js';
import type { FeedbackTotals } from '../../review/totals.js';
import { feedbackTotals } from '../../review/totals.js';
import { type TlpLevel, tlpOfRank, tlpRank } from '../../stix/tlp.js';
import { findAccount } from '../../store/accounts/accounts.js';
import { attributionOf } from '../../store/accounts/contributors.js';
import { groupBy } from '../../store/batch.js';
import type { Collection } from '../../store/collections.js';
import { findVersions, readInBatches } from '../../store/ledger/lookup.js';
import { heldNaming } from '../../store/review/held.js';
import { findSuppressions } from '../../store/suppressions/find.js';
import { namesAValue, standingOf } from '../../values/standing.js';
import type { Suppression } from '../../values/suppressions.js';
import { suppressedBecause } from '../../values/suppressions.js';
import { readTyped } from '../../values/typed.js';
import { knownAnywhere, readValues } from '../input.js';
import type { StandingShown } from '../lookup.js';
import { askerOf, readerOf, shownStanding } from '../lookup.js';
import type { Context } from '../operation.js';
import { currentIndex, requireRole } from '../operation.js';
import { problemsOf } from '../status/problems.js';
import type { Status } from '../status/status.js';
import { readStatus } from '../status/status.js';
import {
  type Inquiry,
  type ObjectSummary,
  type Outcome,
  outcomeOn,
  type Provenance,
  summaryOf,
  type Trace,
} from './finding.js';
import type { ListFetch, Listing } from './lists.js';
import { fetchesOfWithdrawn, listingsOf } from './lists.js';
import { tracePulled } from './pulled.js';
import { type Receipt, receiptOf } from './receipt.js';
import { traceViews } from './views.js';

const MOST_FINDINGS = 50;
const NO_VALUE = 'That is not a value, nor a name that the bridge knows.';
const BEST_FIRST: readonly Outcome['state'][] = [
  'served',
  'guarded',
  'expired',
  'inactive',
  'pending',
  'revoked',
  'withheld',
];

export interface Finding extends Outcome, Provenance {
  readonly collection: Pick<Collection, 'id' | 'alias' | 'title'>;
  readonly origin: Trace['origin'];
  readonly pushedBy: string | null;
  readonly tlp: TlpLevel | null;
  readonly object: ObjectSummary | null;
  readonly receipt: Receipt | null;
}

export interface Explanation {
  /** In canonical form. */
  readonly value: string;
  readonly account: string | null;
  /** Whether some collection serves it, unexpired; with an account, whether that account has also got it. */
  readonly ok: boolean;
  readonly summary: string;
  /** Null when the text is no value. */
  readonly standing: StandingShown | null;
  readonly feedback: FeedbackTotals | null;
  readonly block: Suppression | null;
  readonly findings: readonly Finding[];
  readonly lists: readonly Listing[];
  readonly listFetches: readonly ListFetch[];
  /** What else may bear on the answer. */
  readonly notes: readonly string[];
}

/** Answers "why is this value not in my SIEM?" from the database alone, with only what the operator may see. */
export async function explain(
  context: Context,
  text: string,
  accountName?: string,
  isLate?: Inquiry['isLate'],
): Promise<Explanation> {
  const {
    store: { read: db },
    operator: clearance,
  } = context;
  requireRole(clearance, 'operator', 'The full story of a value');
  const account = accountName ? await findAccount(db, accountName) : undefined;
  if (accountName && !account)
    throw new UserError(
      `There is no account named ${JSON.stringify(clip(accountName, 200))}. See: account list`,
      'invalid',
    );
  await currentIndex(context);
  const known = knownAnywhere(db);
  // To someone who may not see everything, a name that exists and one that does not must look the same.
  const readings = await readValues(
    [text],
    maySeeUnmarked(clearance)
      ? known
      : async (keys) => (readTyped(text).every(({ value }) => !value) ? new Set(keys) : new Set()),
  );
  const values = readings.flatMap(({ value, key }) => (value && key ? { value, key } : []));
  if (values.length > 1)
    throw new UserError(
      `That is ${values.length} values. Explain one at a time, or use \`lookup\`.`,
      'invalid',
    );
  const [{ value, key } = { value: text.trim(), key: '' }] = values;

  const status = await readStatus(db, context.clock.now());
  const collections = status.collections.map(({ collection }) => collection);
  const reader = await readerOf(db, askerOf(clearance));
  const everywhere = {
    ...reader,
    collections: new Map(
      collections.filter((each) => mayRead(clearance, each)).map((each) => [each.key, each]),
    ),
  };
  const rules = await loadRules(db, await keptMappings(db));
  const mentions = ((await readWeighed(db, rules, everywhere, [key])).get(key) ?? []).filter(({ role }) =>
    namesAValue(role),
  );
  const block = (await findSuppressions(db, [key])).covering(key);
  const inquiry: Inquiry = {
    db,
    clearance,
    collections,
    rules,
    key,
    now: status.now,
    block,
    mentions,
    isLate,
  };
  const sources = [
    ...(await tracePulled(inquiry)),
    ...(await tracePushed(inquiry)),
    ...(await traceHeld(inquiry)),
  ];
  const traces = [...sources, ...(await traceViews(inquiry, sources))]
    .filter((trace) => isVisible(clearance, trace))
    .map(unlessClosed)
    .sort(bestFirst);

  const findings: Finding[] = [];
  for (const trace of traces.slice(0, MOST_FINDINGS))
    findings.push(findingOf(trace, account ? await receiptOf(inquiry, account, trace) : null));
  const shown = visibleSuppression(inquiry, findings.length > 0);
  const counted = mentions.filter(
    ({ collection, withheld }) => reader.collections.has(collection) && (!withheld || block),
  );
  const standing = standingOf(decisive(counted, reader.collections), shown ?? undefined, status.now);
  const feedback =
    findings.length > 0 || maySeeUnmarked(clearance)
      ? (await feedbackTotals(db, rules.contributors, [key], clearance.maxTlp)).get(key)
      : undefined;
  const best = findings.find(
    (each) => each.state === 'served' && (!each.receipt || isReceived(each.receipt)),
  );
  return {
    value,
    account: account?.name ?? null,
    ok: best !== undefined,
    summary: key === '' ? NO_VALUE : summarise(best, findings, shown),
    standing: key === '' ? null : shownStanding(standing, rules.guards.examine(key)),
    feedback: feedback ?? null,
    block: shown,
    findings,
    lists: listingsOf(inquiry, reader.collections),
    listFetches: (await fetchesOfWithdrawn(inquiry)).filter(
      (fetch) => !account || fetch.account === account.name,
    ),
    notes: [
      ...(traces.length > MOST_FINDINGS
        ? [`Only ${MOST_FINDINGS} of the objects that hold it are shown.`]
        : []),
      ...(best ? [] : notesOf(status, clearance, findings.length === 0 && !shown && key !== '')),
    ],
  };
}

async function tracePushed(inquiry: Inquiry): Promise<Trace[]> {
  const { db, collections, mentions } = inquiry;
  const pushed = groupBy(
    mentions.filter(({ owner }) => owner !== null),
    ({ collection }) => collection,
  );
  const traces: Trace[] = [];
  for (const collection of collections) {
    const latest =
      pushed
        .get(collection.key)
        ?.sort((a, b) => a.dateAdded - b.dateAdded)
        .slice(-2 * MOST_FINDINGS) ?? [];
    const heads = await findVersions(
      db,
      collection.key,
      latest.map(({ id }) => id),
    );
    for await (const versions of readInBatches(
      db,
      [...heads.values()].flatMap((all) => all.slice(-1)),
    )) {
      for (const version of versions) {
        const pushedBy = attributionOf(inquiry.rules.contributors, version.owner);
        traces.push({
          collection,
          origin: collection.settings.source ? 'source' : 'push',
          pushedBy,
          tlp: markingOf(version, collection),
          version,
          ...outcomeOn(version, inquiry),
        });
      }
    }
  }
  return traces;
}

async function traceHeld({ db, key, collections, rules }: Inquiry): Promise<Trace[]> {
  return (await heldNaming(db, key, MOST_FINDINGS)).flatMap(
    ({ collection: at, account, tlp_rank, item, rejection }): Trace[] => {
      const collection = collections.find((each) => each.key === at);
      if (!collection) return [];
      const outcome: Outcome =
        rejection === null
          ? { state: 'pending', reason: `It waits for review, in the item ${item}.` }
          : { state: 'withheld', reason: `A reviewer rejected it: ${rejection}` };
      const pushedBy = attributionOf(rules.contributors, account);
      return [
        {
          collection,
          origin: collection.settings.source ? 'source' : 'push',
          pushedBy,
          tlp: tlpOfRank(tlp_rank),
          version: undefined,
          ...outcome,
        },
      ];
    },
  );
}

function bestFirst(a: Trace, b: Trace): number {
  return (
    BEST_FIRST.indexOf(a.state) - BEST_FIRST.indexOf(b.state) ||
    (b.reports?.length ?? 0) - (a.reports?.length ?? 0) ||
    a.collection.title.localeCompare(b.collection.title)
  );
}

function isVisible(clearance: Clearance, { collection, version, tlp }: Trace): boolean {
  if (version) return maySee(clearance, collection, version);
  return mayRead(clearance, collection) && tlpRank(tlp ?? 'red') <= tlpRank(clearance.maxTlp);
}

function unlessClosed(trace: Trace): Trace {
  const { exposed, upstream } = trace.collection;
  if (exposed && upstream.read) return trace;
  const reason = exposed
    ? 'The bridge may not read this enclave, so nobody may poll it.'
    : 'The collection is not exposed.';
  return { ...trace, state: 'withheld', reason };
}

/** A reason may quote anything, and that a value is listed at all is told only to those who may know the value. */
function visibleSuppression({ block, clearance }: Inquiry, isKnown: boolean): Suppression | null {
  if (!block || maySeeUnmarked(clearance)) return block ?? null;
  return isKnown ? { origin: block.origin, entry: block.entry } : null;
}

function findingOf(trace: Trace, receipt: Receipt | null): Finding {
  const { collection, origin, state, reason, tlp, version } = trace;
  return {
    collection: { id: collection.id, alias: collection.alias, title: collection.title },
    origin,
    pushedBy: trace.pushedBy ?? null,
    state,
    reason,
    tlp,
    object: version ? summaryOf(version) : null,
    reports: trace.reports ?? [],
    moreReports: trace.moreReports ?? false,
    standalone: trace.standalone ?? false,
    scores: trace.scores ?? [],
    receipt,
  };
}

export function isReceived({ state }: Receipt): boolean {
  return state === 'fetched' || state === 'passed';
}

function summarise(
  best: Finding | undefined,
  findings: readonly Finding[],
  block: Suppression | null,
): string {
  const finding = best ?? findings.find(({ receipt }) => receipt?.state !== 'no-grant') ?? findings[0];
  if (!finding)
    return block ? `Not served. ${suppressedBecause(block)}` : 'The bridge has no record of this value.';
  const { state, collection, reason, receipt } = finding;
  if (state === 'served') return `Served in ${collection.title}. ${receipt?.reason ?? ''}`.trim();
  const word = {
    guarded: 'Guarded, and not to be blocked,',
    expired: 'Expired',
    inactive: 'Served, but not to be blocked,',
    revoked: 'Revoked',
    withheld: 'Withheld',
    pending: 'Not yet served',
  }[state];
  return `${word} in ${collection.title}. ${reason}`;
}

function* notesOf(status: Status, clearance: Clearance, unknown: boolean): Generator<string> {
  for (const { severity, summary } of problemsOf(status))
    if (severity === 'error') yield `${summary}, so the service may know more than the bridge.`;
  if (!unknown) return;
  if (status.sync.backfill) yield 'The backfill is still running, and may not have reached its report.';
  yield 'The bridge reads only the enclaves that its user may read, and only as far back as the backfill setting.';
  yield 'Values are matched whole. `lookup` also names a block around an address, or a domain above a name.';
  if (!maySeeUnmarked(clearance)) yield 'What is above your TLP ceiling or outside your grants is left out.';
}
