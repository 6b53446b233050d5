import type { Said } from '../review/feedback.js';
import { recordFeedback, resolveWaiting } from '../review/feedback.js';
import { feedbackIn } from '../stix/feedback.js';
import type { StixObject } from '../stix/object.js';
import { raiseFeedback } from '../store/review/feedback.js';
import type { Candidate } from './candidates.js';
import { EnvelopeError } from './envelope.js';
import type { History } from './history.js';
import type { Decision } from './judge.js';
import { MESSAGE } from './messages.js';
import type { Scope } from './scope.js';
import { defaultRank } from './scope.js';

/** Counts the sightings, opinions and benign indicators among these, and returns a remark for each. */
export async function noteFeedback(
  scope: Scope,
  history: History,
  decisions: readonly Decision[],
): Promise<Map<Candidate, string>> {
  const { tx, collection, pusher, mappings, now } = scope;
  const place = { tx, collection, mappings, now };
  const said = new Map<string, Said & { candidate: Candidate }>();
  const replaced: { account: string; id: string }[] = [];
  const arrived: StixObject[] = [];
  for (const { candidate, ruling, rank } of decisions) {
    const { object } = candidate;
    const isNewest = ruling.kind === 'store' && ruling.isNewest;
    // Two partners' indicators for one pattern may have one id. Another's sighting that comes back is only an echo.
    const isRival =
      object.type === 'indicator' &&
      ruling.kind === 'repeat' &&
      ruling.message !== MESSAGE.repeat &&
      ruling.stored.owner !== pusher.id;
    if (ruling.kind === 'tighten' && feedbackIn(object))
      await raiseFeedback(tx, ruling.stored.owner ?? '', object.id, ruling.rank);
    if (!isNewest && !isRival && ruling.kind !== 'shadow') continue;
    const account = ruling.kind === 'store' ? ruling.owner : pusher.id;
    if (history.stored.has(object.id)) replaced.push({ account, id: object.id });
    arrived.push(object);
    const feedback = feedbackIn(object);
    if (feedback)
      said.set(object.id, {
        ...feedback,
        candidate,
        object,
        account,
        rank: rank ?? defaultRank(collection),
        ownRank: rank ?? 0,
      });
    else said.delete(object.id);
  }
  await resolveWaiting(place, arrived, (id) => history.newest(id)?.tlpRank ?? defaultRank(collection));
  const reach = { collections: pusher.collections ?? [collection.id], maxTlp: pusher.maxTlp };
  const tooWide = await recordFeedback(place, reach, [...said.values()], replaced).catch((error) => {
    throw error instanceof RangeError ? new EnvelopeError(422, error.message) : error;
  });
  return new Map(
    [...said.values()].map((each) => [
      each.candidate,
      tooWide.has(each) ? MESSAGE.tooWide : MESSAGE.feedback,
    ]),
  );
}
