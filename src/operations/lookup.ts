import type { Clearance } from '../access/clearance.js';
import { isOperator, mayRead, maySeeUnmarked } from '../access/clearance.js';
import { keptMappings } from '../config/kept.js';
import { isoTime } from '../formats/words.js';
import type { Reader } from '../ledger/reader.js';
import { readMentions, strictestMarking } from '../ledger/reader.js';
import { decisive, loadRules, readWeighed } from '../ledger/weights.js';
import type { FeedbackTotals } from '../review/totals.js';
import { feedbackTotals } from '../review/totals.js';
import type { TlpLevel } from '../stix/tlp.js';
import { groupBy, slices } from '../store/batch.js';
import type { Collection } from '../store/collections.js';
import { listCollections } from '../store/collections.js';
import { lastDate } from '../store/ledger/dates.js';
import { inTurn } from '../store/ledger/turns.js';
import type { IndexedMention } from '../store/ledger/values.js';
import { blockLengths, findTitles, keysBetween } from '../store/ledger/values.js';
import type { Db } from '../store/store.js';
import { findSuppressions } from '../store/suppressions/find.js';
import type { Guards } from '../values/guards.js';
import { enclosingKey, hostsOf, readNetwork } from '../values/networks.js';
import type { Standing, State } from '../values/standing.js';
import { guardedBecause, namesAValue, standingOf } from '../values/standing.js';
import { knownTo, MOST_VALUES, readValues } from './input.js';
import type { Context } from './operation.js';
import { currentIndex } from './operation.js';

const REPORTS_SHOWN = 10;
const REREADS = 3;

interface Brief {
  readonly state: State;
  readonly confidence: number | null;
  readonly validFrom: string | null;
  readonly validUntil: string | null;
}

export interface StandingShown extends Brief {
  readonly contributors: number;
  readonly reasons: readonly string[];
}

export interface LookupResult {
  readonly input: string;
  /** In canonical form. Null when the input is neither a value nor a name that the bridge knows. */
  readonly value: string | null;
  /** Whether an object that the reader may see names it. */
  readonly found: boolean;
  readonly standing: StandingShown | null;
  readonly feedback: FeedbackTotals | null;
  readonly collections: readonly (Pick<Collection, 'id' | 'alias' | 'title'> & Brief & { tlp: TlpLevel })[];
  readonly reports: readonly { id: string; title: string; collection: string }[];
  readonly moreReports: boolean;
  /** The nearest block around it, or host or domain above it, that an indicator names. One that is active comes first. */
  readonly coveredBy: ({ value: string } & Brief) | null;
}

/** Who asks: a client of the API by its rights, or an operator by their grants. */
export interface Asker extends Omit<Reader, 'collections'> {
  mayRead(collection: Collection): boolean;
  /** That a value is listed at all is told only to those who may know the value, or everything. */
  readonly seesSuppressions: boolean;
}

export function askerOf(operator: Clearance & { id?: string }): Asker {
  return {
    ceiling: operator.maxTlp,
    mayRead: (collection) => mayRead(operator, collection),
    seesWithheld: (owner) => isOperator(operator) || owner === operator.id,
    seesSuppressions: maySeeUnmarked(operator),
  };
}

export async function readerOf(db: Db, asker: Asker): Promise<Reader> {
  const open = (await listCollections(db)).filter(
    (each) => each.exposed && each.upstream.read && asker.mayRead(each),
  );
  return { ...asker, collections: new Map(open.map((collection) => [collection.key, collection])) };
}

/** The standing of each value in these lines, in the order given, from what the asker may see. */
export async function lookUp(
  context: Pick<Context, 'store' | 'clock' | 'progress'>,
  asker: Asker,
  lines: readonly string[],
): Promise<LookupResult[]> {
  const db = context.store.read;
  let reached = await currentIndex(context);
  const reader = await readerOf(db, asker);
  const readings = await readValues(lines, knownTo(db, reader));
  const lengths = await blockLengths(db);
  const above = new Map(
    readings.flatMap(({ key }) => (key === null ? [] : [[key, keysAbove(key, lengths)] as const])),
  );
  const asked = new Set([...above].flatMap(([key, others]) => [key, ...others]));
  const rules = await loadRules(db, await keptMappings(db));
  const mentions = await readWeighed(db, rules, reader, asked);
  // An object that got a version meanwhile had no row for a moment, and would pass for unknown.
  for (let round = 0; round < REREADS && (await lastDate(db)) > reached; round++) {
    const before = reached;
    reached = await currentIndex(context);
    const changed = (await keysBetween(db, before, reached, 10 * MOST_VALUES)).filter((key) =>
      asked.has(key),
    );
    if (changed.length === 0) break;
    for (const [key, found] of await readWeighed(db, rules, reader, changed)) mentions.set(key, found);
  }

  const suppressions = await findSuppressions(db, [...asked]);
  const now = context.clock.now();
  const naming = (key: string): IndexedMention[] =>
    (mentions.get(key) ?? []).filter(
      ({ role, withheld }) => namesAValue(role) && (!withheld || suppressions.covering(key)),
    );
  const reportsOf = await readReports(db, reader, [...above.keys()].flatMap(naming));
  const told = [...above.keys()].filter((key) => asker.seesSuppressions || naming(key).length > 0);
  const feedback = await feedbackTotals(db, rules.contributors, told, asker.ceiling);

  function answer(key: string): Omit<LookupResult, 'input' | 'value'> {
    const own = naming(key);
    const suppression = own.length > 0 || asker.seesSuppressions ? suppressions.covering(key) : undefined;
    const covers = (above.get(key) ?? []).flatMap((other) => {
      const indicators = naming(other).filter(({ role, revoked }) => role === 'indicated' && !revoked);
      const standing =
        indicators[0] &&
        standingOf(decisive(indicators, reader.collections), suppressions.covering(other), now);
      return standing ? { value: indicators[0]?.value ?? other, ...briefOf(standing) } : [];
    });
    const reports = reportsOf(own);
    return {
      found: own.length > 0,
      standing: shownStanding(
        standingOf(decisive(own, reader.collections), suppression, now),
        rules.guards.examine(key),
      ),
      feedback: feedback.get(key) ?? null,
      collections: [...groupBy(own, ({ collection }) => collection)].flatMap(([at, here]) => {
        const collection = reader.collections.get(at);
        if (!collection) return [];
        const standing = standingOf(here, suppression, now);
        const { id, alias, title } = collection;
        return {
          id,
          alias,
          title,
          ...briefOf(standing),
          tlp: strictestMarking(standing.grounds, collection),
        };
      }),
      reports: reports.slice(0, REPORTS_SHOWN),
      moreReports: reports.length > REPORTS_SHOWN,
      coveredBy: covers.find(({ state }) => state === 'active') ?? covers[0] ?? null,
    };
  }
  const answers = new Map<string | null, ReturnType<typeof answer>>();
  for (const keys of slices([...above.keys()], 500))
    await inTurn(async () => void keys.map((key) => answers.set(key, answer(key))));
  const unreadable = {
    found: false,
    standing: null,
    feedback: null,
    collections: [],
    reports: [],
    moreReports: false,
    coveredBy: null,
  };
  return readings.map(({ input, value, key }) => ({ input, value, ...(answers.get(key) ?? unreadable) }));
}

/** The blocks around an address or block, or the host of a URL and the domains above a name, nearest first. */
function keysAbove(key: string, lengths: readonly number[]): string[] {
  const hosts = hostsOf(key).filter((host) => host !== key && /[.:]/.test(host));
  const network = lengths.length > 0 && readNetwork(hosts[0] ?? key);
  if (!network) return hosts;
  return [
    ...hosts,
    ...lengths.filter((length) => length < network.length).map((length) => enclosingKey(network, length)),
  ];
}

/** Gives the served reports that list any of some of these objects, newest first. */
async function readReports(
  db: Db,
  reader: Reader,
  objects: readonly IndexedMention[],
): Promise<(some: readonly IndexedMention[]) => LookupResult['reports']> {
  const listings = await readMentions(
    db,
    reader,
    objects.map(({ id }) => id),
  );
  const listing = ({ id, collection }: IndexedMention): IndexedMention[] =>
    (listings.get(id) ?? [])
      .filter(
        (each) => each.role === 'member' && each.collection === collection && !each.revoked && !each.withheld,
      )
      .sort((a, b) => b.dateAdded - a.dateAdded)
      .slice(0, REPORTS_SHOWN + 1);
  const titles = await findTitles(db, [
    ...new Set(objects.flatMap(listing).map(({ dateAdded }) => dateAdded)),
  ]);
  return (some) =>
    [...new Map(some.flatMap(listing).map((report) => [report.dateAdded, report])).values()]
      .sort((a, b) => b.dateAdded - a.dateAdded)
      .map(({ id, dateAdded, collection }) => ({
        id,
        title: titles.get(dateAdded) ?? '',
        collection: reader.collections.get(collection)?.alias ?? '',
      }));
}

function briefOf({ state, confidence, validity }: Standing): Brief {
  return { state, confidence, validFrom: isoTime(validity?.from), validUntil: isoTime(validity?.until) };
}

/** `flag` is what the guards say of the value, which is worth knowing before anything names it. */
export function shownStanding(standing: Standing, flag: ReturnType<Guards['examine']>): StandingShown {
  const remark =
    flag && (flag.action === 'guard' ? guardedBecause(flag.reason) : `Take care: ${flag.reason}.`);
  const reasons = [...new Set([...standing.reasons, ...(remark ? [remark] : [])])];
  return { ...briefOf(standing), contributors: standing.contributors, reasons };
}
