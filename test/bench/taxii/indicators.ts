import { randomUUID } from 'node:crypto';
import { tlpMarking } from '../../../src/stix/tlp.js';

const BYTES = 590;
const TIME = '2026-01-01T00:00:00.000Z';
const AMBER = tlpMarking('amber').id;

/** A 590-byte indicator. Ids and values are random, as real ones are: sorted ones would flatter every index. */
export function indicator(fields = {}, suffix = 'example.com') {
  const id = randomUUID();
  const name = `${id.slice(-12)}.${suffix}`;
  const object = {
    type: 'indicator',
    spec_version: '2.1',
    id: `indicator--${id}`,
    created: TIME,
    modified: TIME,
    name,
    description: '',
    indicator_types: ['malicious-activity'],
    pattern: `[domain-name:value = '${name}']`,
    pattern_type: 'stix',
    valid_from: TIME,
    confidence: [15, 50, 85][id.charCodeAt(0) % 3],
    labels: ['phishing'],
    object_marking_refs: [AMBER],
    ...fields,
  };
  object.description = ''.padEnd(BYTES - JSON.stringify(object).length, 'Seen in a phishing campaign. ');
  return object;
}

export const indicators = (count, suffix?) => Array.from({ length: count }, () => indicator({}, suffix));

export const envelope = (objects) => Buffer.from(JSON.stringify({ objects }));

/** Just under 64 MiB. */
export const largestEnvelope = () => envelope(indicators(Math.floor((64 * 2 ** 20 - 20) / (BYTES + 1))));
