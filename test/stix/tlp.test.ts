import { expect, test } from 'vitest';
import { checkObject } from '../../src/stix/check.js';
import { markingRank, meaningOfDefinition } from '../../src/stix/markings.js';
import { parseTlp, TLP_LEVELS, tlpMarking, tlpOfMarking } from '../../src/stix/tlp.js';

const OWN = 'marking-definition--0b1e6c1c-3a55-4f0e-8a52-6d1f7c2e9a10';
const marked = (properties) => ({ type: 'indicator', id: 'indicator--x', ...properties });
const idOf = (level, version) => tlpMarking(level, version).id;

test.each([
  ['white', 'clear'],
  ['TLP:CLEAR', 'clear'],
  ['tlp-amber', 'amber'],
  ['TLP: Amber+Strict', 'amber+strict'],
  ['tlp_amber_strict', 'amber+strict'],
  ['tlp:test', undefined],
  ['constructor', undefined],
])('%s reads as %s', (text, level) => expect(parseTlp(text)).toBe(level));

test.each(['1.0', '2.0'])('each TLP %s marking is valid and reads back as its level', (version) => {
  for (const level of TLP_LEVELS) {
    const marking = tlpMarking(level, version);
    expect(checkObject(marking)).toMatchObject({ ok: true, warnings: [] });
    expect(tlpOfMarking(marking.id)).toBe(level);
    expect(meaningOfDefinition({ ...marking, id: OWN })).toBe(level);
  }
});

test('the strictest of object, granular and label markings decides', () => {
  const green = { object_marking_refs: [idOf('green')] };
  const granular = [
    { selectors: ['name'], lang: 'de' },
    { selectors: ['name'], marking_ref: idOf('amber+strict') },
  ];
  expect(markingRank(marked({ labels: ['red', 'phishing'] }))).toBeUndefined();
  expect(markingRank(marked({ labels: ['tlp:white'] }))).toBe(0);
  expect(markingRank(marked(green))).toBe(1);
  expect(markingRank(marked({ ...green, labels: ['TLP:AMBER'] }))).toBe(2);
  expect(markingRank(marked({ ...green, granular_markings: granular }))).toBe(3);
});

test('a marking is strictest until the caller knows it', () => {
  const object = marked({ object_marking_refs: [OWN, idOf('green', '2.0')] });
  expect(markingRank(object)).toBe(4);
  expect(markingRank(object, () => 'amber')).toBe(2);
  expect(markingRank(object, () => 'unrestricted')).toBe(1);
  expect(markingRank(marked({ object_marking_refs: [idOf('red')] }), () => 'unrestricted')).toBe(4);
});

test.each([
  ['statement', { statement: 'Copyright Example Corp' }, 'unrestricted'],
  ['statement', { statement: 'Handle as TLP:AMBER+STRICT, please' }, 'amber+strict'],
  ['statement', { statement: 'TLP:PURPLE' }, undefined],
  ['TLP', { TLP: 'TLP:WHITE' }, 'clear'],
  ['TLP', { TLP: 'TLP:TEST' }, undefined],
  ['pap', { pap: 'red' }, 'unrestricted'],
  ['pap', { pap: 'members only' }, undefined],
  ['iep', { encrypt_in_transit: 'must' }, undefined],
])('a %s marking %j means %s', (definition_type, definition, meaning) => {
  expect(meaningOfDefinition({ type: 'marking-definition', id: OWN, definition_type, definition })).toBe(
    meaning,
  );
});
