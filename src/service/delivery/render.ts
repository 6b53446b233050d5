import { isMereCopy } from '../../intake/markings/originals.js';
import { defaultRank, isInReach, type Scope } from '../../intake/scope.js';
import { excessOf } from '../../intake/workload.js';
import type { DraftValue } from '../../mapping/drafts/parts.js';
import { type Draft, draftBatch, draftReport, memberIds } from '../../mapping/drafts/report.js';
import { labelTags, strictestRank } from '../../mapping/drafts/tags.js';
import { valuesOfObject } from '../../mapping/values/stix-values.js';
import type { StixObject } from '../../stix/object.js';
import { findNewest, findVersions, readInBatches, type StoredVersion } from '../../store/ledger/lookup.js';
import type { OutboxItem } from '../../store/outbox/outbox.js';
import type { Part } from '../../store/outbox/parts.js';
import {
  measureValues,
  type PushedValue,
  valuesOfBatch,
  valuesOfObjects,
} from '../../store/outbox/values.js';

/** What a report or batch should say upstream, as of now. */
export interface Rendering {
  readonly draft: Draft;
  readonly rank: number | null;
  readonly labels: readonly string[];
  readonly warnings: readonly string[];
  /** The keys of the values that each member gives. */
  readonly members: ReadonlyMap<string, readonly string[]>;
  /** The report or grouping that was rendered. */
  readonly subject?: StoredVersion;
  /** Whether it only repeats a report that the bridge published. */
  readonly isCopy?: boolean;
  /** Why the bridge will not send it. Its draft then has no values. */
  readonly refusal?: string | undefined;
}

type Source = Pick<Scope, 'tx' | 'collection' | 'mappings'>;

/** Undefined when the item's report has left the collection. */
export async function render(
  source: Source,
  item: OutboxItem,
  parts: readonly Part[],
): Promise<Rendering | undefined> {
  const sent = new Set(parts.flatMap((part) => part.keys));
  const isWanted = (row: PushedValue): boolean => row.deleted === 0 || sent.has(row.value_key);
  if (item.kind === 'report') return renderReport(source, item, isWanted);

  const rows = (await valuesOfBatch(source.tx, item.key)).filter(isWanted);
  const contributor = item.republished ? undefined : item.owner_name;
  const members = new Map<string, string[]>();
  for (const { object_id, value_key } of rows) {
    const keys = members.get(object_id);
    if (keys) keys.push(value_key);
    else members.set(object_id, [value_key]);
  }
  const draft = draftBatch(rows.map(draftValue), item.created_at, contributor);
  return { draft, rank: item.tlp_rank, labels: [], warnings: [], members };
}

async function renderReport(
  { tx, collection, mappings }: Source,
  item: OutboxItem,
  isWanted: (row: PushedValue) => boolean,
): Promise<Rendering | undefined> {
  const subject = (await findNewest(tx, collection.key, [item.subject])).get(item.subject);
  if (subject?.owner !== item.owner) return undefined;
  const container: StixObject = JSON.parse(subject.json);
  const ids = memberIds(container);
  const heads = [...(await findVersions(tx, collection.key, ids)).values()].flatMap(
    (all) => all.at(-1) ?? [],
  );
  const readable = heads.filter(
    (head) => head.owner === item.owner || (!head.withheld && isInReach(head, item.reach, collection)),
  );

  // What is another's and unmarked is under the collection's default, which this report must not loosen.
  const ranks = readable.map(({ owner, tlpRank, type }) =>
    owner === item.owner || type === 'identity' ? tlpRank : (tlpRank ?? defaultRank(collection)),
  );
  const owners = new Map(readable.map(({ id, owner }) => [id, owner]));
  const authored = readable.filter(({ owner, type }) => owner === null && type === 'indicator');
  const published = new Map<string, readonly DraftValue[]>();
  for await (const versions of readInBatches(tx, authored)) {
    for (const { id, json } of versions) published.set(id, valuesOfObject(mappings, JSON.parse(json)));
  }
  const mayCarry = (id: string, account: string): boolean =>
    account === item.owner || account === owners.get(id);
  const carried = (await measureValues(tx, collection.key, ids)).filter(({ id, account }) =>
    mayCarry(id, account),
  );
  const excess = excessOf(carried);
  const pushed = await valuesOfObjects(tx, collection.key, excess ? [] : carried.map(({ id }) => id));

  const values = new Map<string, readonly DraftValue[]>();
  for (const id of excess ? [] : ids) {
    const rows = (pushed.get(id) ?? []).filter((row) => mayCarry(id, row.account) && isWanted(row));
    for (const row of rows) ranks.push(row.tlp_rank);
    const given = published.get(id) ?? rows.map(draftValue);
    if (given.length > 0) values.set(id, given);
  }
  // A revoked report keeps its title upstream, and so its marking.
  if (subject.revoked) ranks.push(item.tlp_rank);

  const { tags, warnings } = labelTags(mappings, container);
  const listed = [...values.values()].flat();
  const draft = draftReport(mappings, container, listed);
  const keys = listed.map(({ key }) => key);
  return {
    draft: item.republished ? { ...draft, externalUrl: undefined } : draft,
    rank: strictestRank(subject.tlpRank, ranks, defaultRank(collection)),
    labels: tags,
    warnings,
    members: new Map([...values].map(([id, given]) => [id, given.map(({ key }) => key)])),
    subject,
    refusal: excess && `The report lists ${excess}, which is the bridge's limit. Split it.`,
    isCopy: await isMereCopy({ tx, collection, mappings }, container, { rank: subject.tlpRank, tags, keys }),
  };
}

function draftValue({ value_key: key, type, value }: PushedValue): DraftValue {
  return { key, type, value: value ?? key };
}
