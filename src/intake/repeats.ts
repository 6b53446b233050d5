// A platform derives an indicator's id from its pattern, so two partners send one id, and only the first copy is
// served. The second is kept: it counts as a contribution, and is served once the first no longer stands for it.

import { DAY } from '../clock/duration.js';
import { bridgeId } from '../stix/identifier.js';
import type { StixObject } from '../stix/object.js';
import { isBenign, periodOf } from '../stix/validity.js';
import { polledUpTo } from '../store/audit/positions.js';
import { slices } from '../store/batch.js';
import { findNewest, findVersions } from '../store/ledger/lookup.js';
import { deleteRepeats, findRepeats, findRivalCopies, saveRepeats } from '../store/ledger/repeats.js';
import type { RepeatRow } from '../store/schema/contributors.js';
import type { Candidate } from './candidates.js';
import { candidateOf, jsonOf } from './candidates.js';
import type { History } from './history.js';
import type { Decision, Ruling } from './judge.js';
import { MESSAGE } from './messages.js';
import type { Scope } from './scope.js';

/** The id under which an account's copy is served while another's object has its own. */
function idApart(id: string, account: string): string {
  return bridgeId('indicator', id, account);
}

/** Records that the pusher sent these objects, which were stored already. */
export async function noteRepeats(
  scope: Scope,
  history: History,
  decisions: readonly Decision[],
): Promise<void> {
  const { tx, collection, pusher, now } = scope;
  const day = Math.floor(now / DAY) * DAY;
  const rows: RepeatRow[] = [];
  const rivals: Decision[] = [];
  const sent = { collection: collection.key, account: pusher.id, day };
  for (const decision of decisions) {
    const {
      candidate: { object, values },
      ruling,
    } = decision;
    const stored = ruling.kind === 'store' ? undefined : history.stored.get(object.id)?.at(-1);
    if (!stored?.owner || (object.type !== 'indicator' && values.length === 0)) continue;
    if (stored.owner !== pusher.id) rivals.push(decision);
    else if (
      ruling.kind === 'repeat' &&
      ruling.stored.versionKey === stored.versionKey &&
      stored.dateAdded < day * 1000
    )
      if (object.type === 'indicator' && object.valid_until === undefined)
        rows.push({
          ...sent,
          id: object.id,
          confidence: null,
          valid_until: null,
          tlp_rank: null,
          is_relay: null,
          json: null,
        });
  }

  const polled = rivals.length > 0 ? await polledUpTo(tx, pusher.id, collection.id) : 0;
  for (const some of slices(rivals)) {
    const ids = some.map(({ candidate }) => candidate.object.id);
    const earlier = await findRepeats(tx, ids);
    const apart = await findVersions(
      tx,
      collection.key,
      ids.map((id) => idApart(id, pusher.id)),
    );
    for (const { candidate, ruling, rank } of some) {
      const { object } = candidate;
      const isKnown =
        apart.has(idApart(object.id, pusher.id)) ||
        earlier.get(`${collection.key} ${object.id}`)?.some(({ account }) => account === pusher.id);
      if (!isKnown && !isOwnFinding(history, candidate, ruling, polled)) continue;
      const { until } = periodOf(object);
      rows.push({
        ...sent,
        id: object.id,
        confidence: Number.isSafeInteger(object.confidence) ? Number(object.confidence) : null,
        valid_until: Number.isFinite(until) ? Math.round(until) : null,
        tlp_rank: rank,
        is_relay: Number(ruling.kind === 'repeat' && ruling.message === MESSAGE.repeat),
        json: jsonOf(candidate),
      });
    }
  }
  await saveRepeats(tx, collection.key, rows, now);
}

/** Whether a copy of another's object adds a contributor. What the pusher has been served, it is only sending back. */
export function isOwnFinding(
  history: History,
  { object }: Candidate,
  ruling: Ruling,
  polled: number,
): boolean {
  const [first] = history.stored.get(object.id) ?? [];
  if (!first?.owner || !saysToBlock(object)) return false;
  return ruling.kind === 'shadow' || (ruling.kind === 'repeat' && polled < first.dateAdded);
}

function saysToBlock(object: StixObject): boolean {
  return object.revoked !== true && !isBenign(object);
}

/**
 * Takes the kept copies of these objects that the stored one no longer stands for, as it is gone, revoked, benign or of
 * another pattern. Gives each account's under the id that it is to be served by. One that only relayed the stored
 * object goes with it, unless `withRelays`.
 */
export async function takeOrphans(
  { tx, collection, mappings, now }: Omit<Scope, 'queue' | 'pusher'>,
  ids: readonly string[],
  withRelays: boolean,
): Promise<Map<string, Candidate[]>> {
  const orphans = new Map<string, Candidate[]>();
  for (const some of slices(ids)) {
    const rows = await findRivalCopies(tx, collection.key, some);
    const stored = await findNewest(
      tx,
      collection.key,
      rows.map(({ id }) => id),
    );
    const apart = await findVersions(
      tx,
      collection.key,
      rows.map(({ id, account }) => idApart(id, account)),
    );
    const taken = new Set<string>();
    for (const { id, account, is_relay, json } of rows) {
      const copy: StixObject = JSON.parse(json ?? '');
      const version = stored.get(id);
      const original: StixObject | undefined = version && JSON.parse(version.json);
      const isApart = apart.has(idApart(id, account));
      const isCarried = original && saysToBlock(original) && original.pattern === copy.pattern;
      if (isCarried && !isApart && saysToBlock(copy)) continue;
      if (!isApart && !original && taken.has(id) && copy.type !== 'indicator') continue;
      await deleteRepeats(tx, { collection: collection.key, ids: [id], account }, now);
      if (!isApart && (!saysToBlock(copy) || (is_relay && !withRelays))) continue;
      const isFree = !isApart && !original && !taken.has(id);
      if (isFree) taken.add(id);
      const object = isFree ? copy : { ...copy, id: idApart(id, account) };
      const candidates = orphans.get(account) ?? [];
      candidates.push(candidateOf(mappings, JSON.stringify(object)));
      orphans.set(account, candidates);
    }
  }
  return orphans;
}
