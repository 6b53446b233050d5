import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import type { HubDb } from '../db/database.js';
import { badRequest, quote, tooLarge } from '../errors.js';
import { classifyAs } from '../extraction/classify.js';
import { distinct, OBSERVABLE_TYPES } from '../extraction/entity.js';
import { extract } from '../extraction/extract.js';
import { malwareNames } from '../indicators/recognise.js';
import { ATTRIBUTE_TYPES, SEVERITIES } from '../indicators/statements.js';
import { requireRoomForTags } from '../indicators/tags.js';
import { longList, textsByName } from '../lists.js';
import { flatMapInSteps, forEachInSteps } from '../steps.js';
import { tagName } from '../tag-names.js';
import type { Finding } from './occurrences.js';
import type { Draft } from './writing.js';

const MOST_INDICATORS = 2000;
/** Repeats included. No more than this fit in a body. */
const MOST_STATED = 100_000;
const LARGEST_BODY_BYTES = 4 * 1024 * 1024;
/** JSON spells a control character in six bytes. Within this, a page of the report list always has room for three. */
const LARGEST_ESCAPED_BYTES = 8_000_000;

export const observable = z.object({ value: z.string().min(1), type: z.enum(OBSERVABLE_TYPES) });
export const attribute = z.object({ value: z.string().min(1).max(500), type: z.enum(ATTRIBUTE_TYPES) });

const statedValue = z.looseObject({
  observable,
  validFrom: z.int().nullish(),
  validTo: z.int().nullish(),
  maliciousScore: z.enum(SEVERITIES).nullish(),
  confidenceScore: z.enum(['LOW', 'MEDIUM', 'HIGH']).nullish(),
  attributes: z
    .array(z.looseObject({ entity: attribute }))
    .max(50)
    .nullish(),
  relatedObservables: z
    .array(z.looseObject({ entity: observable }))
    .max(50)
    .nullish(),
  tags: z.array(tagName).max(20).nullish(),
  properties: textsByName.nullish(),
});

/** The content of a 2.0 submission in the `indicators` category. */
export const structuredContent = z.object({ indicators: longList(statedValue, MOST_STATED) });

type Content = Pick<Draft, 'kind' | 'body'>;

/** The values in a report. It stops soon after `limit`. */
export async function findValues(db: HubDb, { kind, body }: Content, limit?: number): Promise<Finding[]> {
  if (kind === 'indicators') return statedValues(body);
  const text = kind === 'events' || kind === 'intelligence' ? stringsIn(JSON.parse(body)).join('\n') : body;
  return extract(text, malwareNames(db), limit);
}

/** Refuses a report that is too large, or that states a value of the wrong type. */
export async function admitValues(db: HubDb, content: Content, enclaveId: number): Promise<void> {
  if (Buffer.byteLength(content.body) > LARGEST_BODY_BYTES) {
    throw tooLarge(`A report's body can be at most ${LARGEST_BODY_BYTES} bytes long.`);
  }
  if (Buffer.byteLength(JSON.stringify(content.body)) > LARGEST_ESCAPED_BYTES) {
    throw tooLarge(`A report's body can be at most ${LARGEST_ESCAPED_BYTES} bytes long as a JSON string.`);
  }
  const found = await findValues(db, content, MOST_INDICATORS);
  if (found.length > MOST_INDICATORS)
    throw tooLarge(`A report can hold at most ${MOST_INDICATORS} indicators.`);
  await forEachInSteps(found, (finding) =>
    requireRoomForTags(db, finding, enclaveId, { added: finding.tags }),
  );
}

function stringsIn(json: unknown): string[] {
  const strings: string[] = [];
  const queue = [json];
  for (const value of queue) {
    if (typeof value === 'string') strings.push(value);
    else if (value && typeof value === 'object')
      for (const member of Object.values(value)) queue.push(member);
  }
  return strings;
}

async function statedValues(body: string): Promise<Finding[]> {
  await nextTurn();
  const { indicators } = z.object({ indicators: z.array(z.unknown()) }).parse(JSON.parse(body));
  const findings = await flatMapInSteps(indicators, (written): Finding[] => {
    const item = statedValue.parse(written);
    const { type, value } = item.observable;
    const entity = classifyAs(value, [type]);
    if (!entity) throw badRequest(`${quote(value)} is not a value of type ${type}.`);
    const statement = {
      severity: item.maliciousScore ? SEVERITIES.indexOf(item.maliciousScore) : undefined,
      validFrom: item.validFrom ?? undefined,
      validUntil: item.validTo ?? undefined,
      attributes: item.attributes?.map((each) => each.entity),
      related: item.relatedObservables?.map((each) => each.entity),
      properties: item.properties ?? undefined,
    };
    return [{ ...entity, statement, tags: item.tags ?? [] }];
  });
  return distinct(findings);
}
