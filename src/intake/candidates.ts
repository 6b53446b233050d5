import { setImmediate } from 'node:timers/promises';
import { DAY } from '../clock/duration.js';
import type { DraftValue } from '../mapping/drafts/parts.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { valuesOfObject } from '../mapping/values/stix-values.js';
import { captionOf } from '../stix/caption.js';
import { checkObject } from '../stix/check.js';
import { isJsonObject, type StixObject } from '../stix/object.js';
import { type Revocation, revocationIn, withOrderedValidity } from '../stix/revocation.js';
import { formatTimestamp, isTimestamp } from '../stix/timestamp.js';
import type { Entry } from '../store/statuses/statuses.js';
import { type Envelope, EnvelopeError } from './envelope.js';
import { inReferenceOrder } from './references.js';
import { MAX_VALUES_AT_ONCE } from './workload.js';

/** So many items may be invalid in any request. More may only while their failures are shorter than the body. */
const MAX_JUNK_ITEMS = 1000;
const CHECKED_IN_A_TURN = 1000;
/** What a status adds to each entry's own words. */
const ENTRY_BYTES = 36;
/** STIX allows any precision, but a version goes into indexes, manifests and statuses. */
const MAX_VERSION_LENGTH = 100;
const MAX_ECHOED_ID_LENGTH = 300;
export const MOST_CAPTIONS = 200;
const VERSION_TOO_LONG = {
  ok: false,
  reason: `modified: the timestamp is over the limit of ${MAX_VERSION_LENGTH} characters`,
} as const;
const FUTURE =
  'its version is dated in the future, which makes pollers that resume from `modified` skip objects';
const VALIDITY =
  'valid_until must be later than valid_from, which was moved back for the revocation to be valid';

/** A valid object, before it is compared with what is stored. */
export interface Candidate {
  readonly object: StixObject;
  /** Set where stringifying the object would round a number. */
  readonly exactJson: string | undefined;
  /** Observables have none. */
  readonly version: string | undefined;
  readonly values: readonly DraftValue[];
  /** Its cosmetic flaws. */
  readonly note: string | undefined;
}

/** Made when needed: holding every text beside its object would add a third to the memory of a large POST. */
export function jsonOf({ object, exactJson }: Candidate): string {
  return exactJson ?? JSON.stringify(object);
}

/** The candidate that a text was, which has been checked before. */
export function candidateOf(mappings: Mappings, json: string): Candidate {
  const object: StixObject = JSON.parse(json);
  const exactJson = JSON.stringify(object) === json ? undefined : json;
  return {
    object,
    exactJson,
    version: versionOf(object),
    values: valuesOfObject(mappings, object),
    note: undefined,
  };
}

export interface Checked {
  readonly candidates: readonly Candidate[];
  readonly invalid: readonly Entry[];
  /** What those of `invalid` that are revocations say. */
  readonly revocations: ReadonlyMap<Entry, Revocation>;
}

/** Judges each object alone. It needs no database, so it runs before the write lock is taken. Throws `EnvelopeError`. */
export async function checkObjects(
  mappings: Mappings,
  { size, objects, exactJson }: Omit<Envelope, 'wrapper'>,
  now: number,
): Promise<Checked> {
  const candidates: Candidate[] = [];
  const invalid: Entry[] = [];
  const revocations = new Map<Entry, Revocation>();
  let valueCount = 0;
  let failureBytes = 0;
  const tomorrow = formatTimestamp(now + DAY);
  for (const [index, input] of objects.entries()) {
    if (index % CHECKED_IN_A_TURN === 0 && objects.length > CHECKED_IN_A_TURN) await setImmediate();
    const mended = withOrderedValidity(input);
    const fields = isJsonObject(input) ? input : {};
    const version = versionOf(fields);
    const isTooLong = version !== undefined && version.length > MAX_VERSION_LENGTH;
    const checked = isTooLong ? VERSION_TOO_LONG : checkObject(mended);
    if (checked.ok) {
      const { object } = checked;
      const warnings = [...checked.warnings];
      if (version !== undefined && version > tomorrow) warnings.push(FUTURE);
      if (mended !== input) warnings.push(VALIDITY);
      const values = valuesOfObject(mappings, object);
      valueCount += values.length;
      if (valueCount > MAX_VALUES_AT_ONCE) {
        throw new EnvelopeError(
          422,
          `The body holds more than ${MAX_VALUES_AT_ONCE} indicator values. Send it in parts.`,
        );
      }
      candidates.push({
        object,
        exactJson: exactJson.get(object),
        version,
        values,
        note: warnings.length > 0 ? `Note: ${warnings.join('; ')}.` : undefined,
      });
    } else {
      const id = typeof fields.id === 'string' && fields.id.slice(0, MAX_ECHOED_ID_LENGTH);
      const entry: Entry = [
        id || `objects[${index}]`,
        version && !isTooLong ? version : formatTimestamp(now),
        checked.reason,
        ...(invalid.length < MOST_CAPTIONS ? ([captionOf(fields)] as const) : ([] as const)),
      ];
      invalid.push(entry);
      const revocation = isTooLong ? undefined : revocationIn(input);
      if (revocation) revocations.set(entry, revocation);
      else failureBytes += entry.slice(0, 3).join('').length + ENTRY_BYTES;
      if (invalid.length > MAX_JUNK_ITEMS && failureBytes > size) {
        const [first, , reason] = invalid[0] ?? entry;
        throw new EnvelopeError(
          422,
          `The body holds more than ${MAX_JUNK_ITEMS} items that are not valid STIX, and a list of their failures would be longer than the body. Nothing was stored. The first is ${first}: ${reason}.`,
        );
      }
    }
  }
  return { candidates: inReferenceOrder(candidates), invalid, revocations };
}

function versionOf({ modified, created }: Readonly<Record<string, unknown>>): string | undefined {
  return isTimestamp(modified) ? String(modified) : isTimestamp(created) ? String(created) : undefined;
}
