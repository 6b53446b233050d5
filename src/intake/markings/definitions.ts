// Objects that speak for others: marking definitions, and the identities that the bridge publishes under.

import { identityIdOf } from '../../mapping/publish/identity.js';
import { meaningOfDefinition, rankOfMeaning } from '../../stix/markings.js';
import type { StixObject } from '../../stix/object.js';
import { standardMarking } from '../../stix/standard-markings.js';
import { tlpRank } from '../../stix/tlp.js';
import { isRepublished, listCollections } from '../../store/collections.js';
import type { Candidate } from '../candidates.js';
import type { History } from '../history.js';
import type { Ruling } from '../judge.js';
import { MESSAGE } from '../messages.js';
import { reachOf, type Scope } from '../scope.js';
import type { Meanings } from './meanings.js';

/** The verdicts on those candidates that ownership does not decide. Records what the pusher says its markings mean. */
export async function judgeDefinitions(
  scope: Scope,
  history: History,
  meanings: Meanings,
  candidates: readonly Candidate[],
): Promise<Map<Candidate, Ruling>> {
  const verdicts = new Map<Candidate, Ruling>();
  let identities: Set<string> | undefined;
  for (const candidate of candidates) {
    const { object } = candidate;
    if (object.type === 'identity' && history.newest(object.id)?.owner !== null) {
      identities ??= new Set((await listCollections(scope.tx)).map(identityIdOf));
      if (identities.has(object.id.toLowerCase())) verdicts.set(candidate, { kind: 'reserved' });
    } else if (object.type === 'marking-definition') {
      const standard = standardMarking(object.id);
      const ruling = standard ? judgeStandard(scope, object, standard) : judgeCustom(scope, meanings, object);
      if (ruling) verdicts.set(candidate, ruling);
    }
  }
  await meanings.save(scope.tx);
  return verdicts;
}

function judgeStandard({ collection }: Scope, posted: StixObject, standard: StixObject): Ruling {
  const meaning = meaningOfDefinition(posted);
  if (meaning !== undefined && meaning !== meaningOfDefinition(standard))
    return { kind: 'fail', reason: `${MESSAGE.standardRedefined} It means ${standard.name}.` };
  const isServed = posted.id === standard.id && !isRepublished(collection);
  return { kind: 'reserved', substitute: isServed ? standard : undefined };
}

function judgeCustom({ pusher }: Scope, meanings: Meanings, posted: StixObject): Ruling | undefined {
  const { id } = posted;
  const meaning = meaningOfDefinition(posted);
  const isServed = meanings.isServed(id);
  const difference =
    rankOfMeaning(meaning) - rankOfMeaning(isServed ? meanings.served(id) : meanings.claimedHere(id));
  // Someone has to be able to put right a well-known id that a partner defined wrongly.
  const mayRedefine = !isServed && pusher.manage && reachOf(pusher) >= tlpRank('red');
  if (difference < 0 && !mayRedefine) return { kind: 'fail', reason: MESSAGE.markingLooser };
  meanings.claim(id, pusher.id, meaning);
  if (!isServed) meanings.serve(id, meaning);
  return isServed && difference > 0 ? { kind: 'fail', reason: MESSAGE.markingStricter } : undefined;
}
