import { FULL_CLEARANCE } from '../../access/clearance.js';
import { MINUTE } from '../../clock/duration.js';
import { clip, number, span } from '../../formats/words.js';
import { readMentions } from '../../ledger/reader.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { tlpOfRank, tlpRank } from '../../stix/tlp.js';
import { listCollections } from '../../store/collections.js';
import { listHeldRevocations } from '../../store/facts/removals.js';
import type { Db } from '../../store/store.js';
import { readSyncStatus } from '../../store/sync/status.js';
import type { WebhookState } from '../../store/sync/webhook.js';
import { defang } from '../../values/fang.js';
import type { ItemKind, OpenItem } from '../review/queue.js';
import { openItems } from '../review/queue.js';
import type { SourceProblem } from '../sources/health.js';
import { readSourceHealth, sourceProblems } from '../sources/health.js';
import { blindingFailure, describeWaiting } from './problems.js';

/** A single failed call is no news. */
const FAILING_FOR = MINUTE;
const SHOWN = 10;

/** What someone should hear of. It quotes no report, comment or error, since those have no marking of their own. */
export interface News {
  readonly event: 'review' | 'revocations-held' | 'sync-failing' | SourceProblem['code'];
  readonly text: string;
  readonly items?: readonly { id: string; kind: ItemKind; collection: string | null; values: string[] }[];
  readonly collection?: string;
}

type Told = Pick<WebhookState, 'reviewUpTo' | 'told'>;

/** The next thing to tell, if there is one, and what will have been told then. Values are shown up to `maxTlp`. */
export async function nextNotice(
  db: Db,
  before: Told,
  maxTlp: TlpLevel,
  now: number,
): Promise<Told & { news?: News }> {
  const troubles = new Map<string, News>();
  for (const { collectionId, alias, since, objects, total } of await listHeldRevocations(db)) {
    const text = `A mass revocation in ${alias} waits for approval: ${number(objects)} of ${number(total)} objects have gone from the service. See: revocations list`;
    troubles.set(`held ${collectionId} ${since}`, { event: 'revocations-held', collection: alias, text });
  }
  const failure = blindingFailure(await readSyncStatus(db, now));
  if (failure && now - failure.since >= FAILING_FOR) {
    const text = `The service has not been readable for ${span(now - failure.since)}, so pollers get no news. See: status`;
    troubles.set('failing', { event: 'sync-failing', text });
  }
  for (const source of await readSourceHealth(db)) {
    // One failed poll is no news either.
    const failure = (source.failure?.count ?? 0) > 1 ? source.failure : null;
    for (const { code, summary } of sourceProblems([{ ...source, failure }], now))
      troubles.set(`${code} ${source.name}`, {
        event: code,
        collection: source.name,
        text: `${summary}. See: source list`,
      });
  }
  const told = before.told.filter((name) => troubles.has(name));
  for (const [name, news] of troubles)
    if (!told.includes(name)) return { ...before, told: [...told, name], news };

  const items = await openItems(db, FULL_CLEARANCE, { after: before.reviewUpTo });
  const reviewUpTo = items.at(-1)?.key ?? before.reviewUpTo;
  return {
    reviewUpTo,
    told,
    ...(items.length > 0 && { news: await newsOfItems(db, items, tlpRank(maxTlp)) }),
  };
}

async function newsOfItems(db: Db, items: readonly OpenItem[], maxRank: number): Promise<News> {
  const shown = [];
  for (const item of items.slice(0, SHOWN)) {
    const values = await valuesWithin(db, item, maxRank);
    shown.push({
      id: item.id,
      kind: item.kind,
      collection: item.home?.alias ?? null,
      values: [...new Set(values)].slice(0, SHOWN).map((value) => defang(clip(value, 100))),
    });
  }
  const submissions = items.filter(({ kind }) => kind === 'submission');
  const objects = submissions.reduce((sum, { held }) => sum + held.length, 0);
  const waiting = describeWaiting({
    submissions: submissions.length,
    objects,
    falsePositives: items.length - submissions.length,
  });
  // Slack and Teams read these characters as links, mentions and formatting.
  const values = shown
    .flatMap((item) => item.values)
    .slice(0, SHOWN)
    .map((value) => value.replace(/[<>&`*()\\]/g, '_').replace(/:\/\//g, '[://]'));
  return {
    event: 'review',
    text: `New for review: ${waiting}${values.length > 0 ? ` (${values.join(', ')})` : ''}. See: review list`,
    items: shown,
  };
}

/** A reported value is marked as its loosest indicator is, and no looser than the report. */
async function valuesWithin(
  db: Db,
  { held, reports, value_key: key }: OpenItem,
  maxRank: number,
): Promise<string[]> {
  const report = reports.find(({ tlp_rank }) => tlp_rank <= maxRank);
  if (!report || key === null)
    return held.flatMap(({ tlp_rank, value_keys }) => (tlp_rank <= maxRank ? JSON.parse(value_keys) : []));
  const collections = new Map((await listCollections(db)).map((each) => [each.key, each]));
  const mentions = await readMentions(
    db,
    { collections, ceiling: tlpOfRank(maxRank), seesWithheld: () => false },
    [key],
  );
  return mentions.get(key)?.some(({ role }) => role === 'indicated') ? [report.value] : [];
}
