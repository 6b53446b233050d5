import { DAY } from '../clock/duration.js';
import type { DraftValue } from '../mapping/drafts/parts.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { valuesOfObject } from '../mapping/values/stix-values.js';
import { checkObject } from '../stix/check.js';
import { isJsonObject, type StixObject } from '../stix/object.js';
import { formatTimestamp, isTimestamp } from '../stix/timestamp.js';
import type { Entry } from '../store/push/statuses.js';
import { type Envelope, EnvelopeError } from './envelope.js';
import { inReferenceOrder } from './references.js';

/** An `IN` list fits a value into a dozen bytes, and each takes fifty times that in memory. */
const MAX_REQUEST_VALUES = 400_000;
const MAX_ECHOED_ID_LENGTH = 300;
const FUTURE =
  'its version is dated in the future, which makes pollers that resume from `modified` skip objects';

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

export interface Checked {
  readonly candidates: readonly Candidate[];
  readonly invalid: readonly Entry[];
}

/** Judges each object alone. It needs no database, so it runs before the write lock is taken. Throws `EnvelopeError`. */
export function checkObjects(mappings: Mappings, { objects, exactJson }: Envelope, now: number): Checked {
  const candidates: Candidate[] = [];
  const invalid: Entry[] = [];
  let valueCount = 0;
  const tomorrow = formatTimestamp(now + DAY);
  for (const [index, input] of objects.entries()) {
    const checked = checkObject(input);
    if (checked.ok) {
      const { object } = checked;
      const version = versionOf(object);
      const warnings =
        version !== undefined && version > tomorrow ? [...checked.warnings, FUTURE] : checked.warnings;
      const values = valuesOfObject(mappings, object);
      valueCount += values.length;
      if (valueCount > MAX_REQUEST_VALUES) {
        throw new EnvelopeError(
          422,
          `The body holds more than ${MAX_REQUEST_VALUES} indicator values. Send it in parts.`,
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
      const fields = isJsonObject(input) ? input : {};
      const id = typeof fields.id === 'string' && fields.id.slice(0, MAX_ECHOED_ID_LENGTH);
      invalid.push([id || `objects[${index}]`, versionOf(fields) ?? formatTimestamp(now), checked.reason]);
    }
  }
  return { candidates: inReferenceOrder(candidates), invalid };
}

function versionOf({ modified, created }: Readonly<Record<string, unknown>>): string | undefined {
  return isTimestamp(modified) ? String(modified) : isTimestamp(created) ? String(created) : undefined;
}
