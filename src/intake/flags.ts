import { clip } from '../formats/words.js';
import type { Flag } from '../mapping/values/guarded.js';
import { flagsOn } from '../mapping/values/guarded.js';
import { isBenign } from '../stix/validity.js';
import type { Guards } from '../values/guards.js';
import type { Candidate } from './candidates.js';
import type { Scope } from './scope.js';

const MOST_TOLD = 5;

/** What the guards and warninglists say of a pushed object that asks for something to be blocked. */
export function flagsOfCandidate({ mappings }: Scope, guards: Guards, { object, values }: Candidate): Flag[] {
  return object.revoked === true || isBenign(object) ? [] : flagsOn(mappings, guards, object, values);
}

export function describeFlags(flags: readonly Flag[]): string {
  const told = flags
    .toSorted((a, b) => a.action.localeCompare(b.action))
    .slice(0, MOST_TOLD)
    .map(({ value, action, reason }) =>
      action === 'guard'
        ? `${clip(value, 100)} is guarded, because ${reason}, so views leave it out.`
        : `Warning on ${clip(value, 100)}: ${reason}.`,
    );
  return [
    ...told,
    ...(flags.length > MOST_TOLD ? [`There are ${flags.length - MOST_TOLD} more such values.`] : []),
  ].join(' ');
}
