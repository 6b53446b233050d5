import { loadRules } from '../ledger/weights.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import type { Contributors } from '../store/accounts/contributors.js';
import { loadContributors } from '../store/accounts/contributors.js';
import type { HeldHead } from '../store/review/held.js';
import { endHolding } from '../store/review/held.js';
import type { HeldRow } from '../store/schema/review.js';
import type { Entry } from '../store/statuses/statuses.js';
import { regroup, waitingForReview } from '../store/statuses/statuses.js';
import type { Db } from '../store/store.js';
import { loadSuppressions } from '../store/suppressions/load.js';
import type { Lists } from './admit.js';
import { admit } from './admit.js';
import { candidateOf } from './candidates.js';
import { withMarking } from './markings/tighten.js';
import { MESSAGE } from './messages.js';
import { takeOrphans } from './repeats.js';
import type { Pusher } from './requests.js';
import type { Scope, Setting } from './scope.js';
import { inScope } from './scope.js';
import type { Fate, Outcome } from './status.js';
import { failed, Grouping } from './status.js';

/** The reason is quoted, since a status goes on with remarks of its own. */
export const rejected = (reason: string): Fate => failed(`${MESSAGE.rejected} "${reason}".`);

/** Ends the wait of these held objects, and tells each status that lists one what became of it. */
export async function settleHeld(
  tx: Db,
  rows: readonly HeldHead[],
  outcomeOf: (digest: string) => { fate: Fate; entry?: Entry } | undefined,
  now: number,
  rejection?: string,
): Promise<void> {
  if (rows.length === 0) return;
  const groups = await waitingForReview(
    tx,
    rows.map(({ digest }) => digest),
  );
  const grouping = new Grouping();
  for (const { statusId, held, entries } of groups) {
    const { fate = failed(''), entry } = outcomeOf(held) ?? {};
    for (const [id, version] of entries) grouping.add(statusId, fate, entry ?? [id, version]);
  }
  await regroup(tx, groups, grouping.groups, now);
  await endHolding(tx, rows, rejection === undefined ? undefined : { reason: rejection, at: now });
}

export function rejectHeld(tx: Db, rows: readonly HeldHead[], reason: string, now: number): Promise<void> {
  return settleHeld(tx, rows, () => ({ fate: rejected(reason) }), now, reason);
}

/** Admits held objects of one submission, as if they had been posted now. Throws `EnvelopeError`. */
export async function approveHeld(scope: Scope, rows: readonly HeldRow[], lists: Lists): Promise<Outcome[]> {
  const { tx, mappings, now } = scope;
  const digests = new Map(
    rows.map(({ digest, json, least_rank: rank }) => [
      candidateOf(
        mappings,
        rank === null ? json : JSON.stringify(withMarking(scope, JSON.parse(json), rank)),
      ),
      digest,
    ]),
  );
  const outcomes = await admit(scope, [...digests.keys()], lists);
  const byDigest = new Map(outcomes.map((outcome) => [digests.get(outcome.candidate), outcome]));
  await settleHeld(tx, rows, (digest) => byDigest.get(digest), now);
  return outcomes;
}

/** Serves other accounts' copies of these objects, where the stored ones no longer stand for them. */
export async function admitOrphans(
  setting: Omit<Setting, 'pusher'>,
  ids: readonly string[],
  lists: Lists,
  withRelays = false,
): Promise<void> {
  for (const [id, candidates] of await takeOrphans(setting, ids, withRelays)) {
    const pusher = absentPusher(await loadContributors(setting.tx), id);
    await inScope({ ...setting, pusher }, (scope) => admit(scope, candidates, lists));
  }
}

export const knownIds = (outcomes: readonly Outcome[]): string[] =>
  outcomes.flatMap(({ candidate, isKnown }) => (isKnown ? candidate.object.id : []));

/** For work on an account's own objects that it did not ask for. */
export function absentPusher(contributors: Contributors, id: string): Pusher {
  return { id, name: contributors.get(id)?.name ?? 'a partner', read: false, manage: false, maxTlp: 0 };
}

export async function loadLists(db: Db, mappings: Mappings, known?: Lists): Promise<Lists> {
  return {
    suppressions: await loadSuppressions(db, known?.suppressions),
    guards: (await loadRules(db, mappings)).guards,
  };
}
