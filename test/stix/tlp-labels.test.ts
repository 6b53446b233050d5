import { expect, test } from 'vitest';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { tlpOfTag } from '../../src/mapping/values/tlp-tags.js';

const mappings = loadMappings();

test.each(
  Object.entries({
    clear: ['tlp:white', 'TLP 2.0: CLEAR', 'tlp:clear (public)'],
    green: ['marking:tlp:green', 'TLP:GREEN (red team)', 'TLP:GREEN - community', 'tlpgreen'],
    amber: [
      'TLP:AMBER (members only)',
      'tlp2:amber',
      'tlp20:amber',
      'Amber [TLP 2.0]',
      'Traffic Light Protocol (TLP): Amber',
      'iep2-policy:tlp="amber"',
      'TrafficLightProtocol=AMBER',
      'TLP 2.0:AMBER',
      'tlp_v2_amber',
      'TLP:GREEN/AMBER',
      'ＴＬＰ：ＡＭＢＥＲ',
      'T\u200bLP:amber',
      'TLP – Amber',
      'marking:tlp="amber"',
      '[TLP:AMBER]',
      'TLP level: amber',
      'tlp-amber-internal',
    ],
    'amber+strict': ['TLP:AMBER (strict)', 'tlp2:amber+strict', 'TLP:AMBER + STRICT, members'],
    red: [
      'marking:tlp:red',
      'iep:traffic-light-protocol="RED"',
      'Traffic Light Protocol: Red',
      'tlp20:red',
      'RED (TLP)',
      'red-tlp',
      'tlp:purple',
      'tlp-purple',
      'TLP AMBRE',
      'tlp:amber+strct',
      'tlp:',
      'tlp:3',
      'tlp:greenish',
      'not tlp:clear',
      'tlp:green tlp:purple',
    ],
  }).flatMap(([level, labels]) => labels.map((label) => [label, level])),
)('the label %s means %s', (label, level) => expect(tlpOfTag(mappings, label)).toBe(level));

test.each([
  'red',
  'tlp',
  'TLP 2.0',
  'tlpdb',
  'atlp:red',
  'no-tlp',
  'tlp-training',
  'tlp-white-paper',
  'needs TLP review',
  'pap:red',
  'Traffic Light Protocol',
  'traffic-light-protocol-training',
  'red team (tlp)',
])('the label %s makes no claim', (label) => expect(tlpOfTag(mappings, label)).toBeUndefined());

test("the operator's table gives its own level to a tag that names none", () => {
  const tags = { ...mappings.tlp.tags, amber: ['tlp-amber', 'tlp-internal'] };
  expect(tlpOfTag({ ...mappings, tlp: { ...mappings.tlp, tags } }, 'TLP-Internal')).toBe('amber');
});
