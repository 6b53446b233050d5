import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { valuesScene } from '../values/rig.js';
import { report, withPattern } from './objects.js';

const cases = JSON.parse(readFileSync(new URL('value-cases.json', import.meta.url), 'utf8'));
const SENT = [
  ...cases.map(({ pattern, expected }) => [pattern, expected.replace('enclave has ', '')]),
  [
    "[domain-name:value = 'a.example.com' AND domain-name:resolves_to_refs[*].value = '203.0.113.1']",
    'DOMAIN a.example.com',
    'IP4 203.0.113.1',
  ],
  ["[ipv6-addr:value = '2001:db8::1' AND network-traffic:dst_port IN (80, 443)]", 'IP6 2001:db8::1'],
  ["[ipv6-addr:value = '[2001:db8::2]:443']", 'IP6 2001:db8::2'],
  ["[domain-name:value = 'com.login.top']", 'DOMAIN com.login.top'],
  ["[domain-name:value = 'files.unlisted']", 'DOMAIN files.unlisted'],
  ["[file:name = 'command.com']", 'SOFTWARE command.com'],
  ["[file:name = 'payload']", 'SOFTWARE payload'],
  ["[url:value = 'http://203.0.113.2/a,b;c.']", 'IP4 203.0.113.2', 'URL http://203.0.113.2/a,b;c.'],
  ["[ipv4-addr:value = '7.4.2.1']", 'IP4 7.4.2.1'],
];

test('a pushed value reaches the enclave with its type', async () => {
  const { partner, hub, settle } = await valuesScene();
  for (const [pattern] of SENT) {
    const indicator = withPattern(pattern);
    await partner.post('alpha', [indicator, report([indicator], { name: pattern, description: 'Seen' })]);
  }
  await settle();
  const held = hub.db.all(
    `SELECT title, type, value FROM reports r JOIN occurrences o ON o.report_id = r.id
     JOIN entities e ON e.id = o.entity_id ORDER BY type`,
  );
  const got = SENT.map(([pattern]) => [
    pattern,
    ...held.flatMap(({ title, type, value }) => (title === pattern ? `${type} ${value}` : [])),
  ]);
  expect(got).toEqual(SENT);
});

test('the status says why a value is not sent', async () => {
  const { partner } = await valuesScene();
  for (const [pattern, fields, reason] of [
    ["[ipv4-addr:value = '203.0.113.1' AND ipv4-addr:value = '203.0.113.2']", {}, 'means something alone'],
    ["[ipv4-addr:value = '203.0.113.0/24' AND network-traffic:dst_port = 80]", {}, 'means something alone'],
    ["[ipv4-addr:value = '203.0.113.300']", {}, '"203.0.113.300" is no valid value'],
    ["[mutex:name = 'a']", {}, 'no type for'],
    ["[ipv4-addr:value = '203.0.113.1']", { indicator_types: ['benign'] }, 'benign'],
    ['rule a { condition: true }', { pattern_type: 'yara' }, 'not in the STIX language'],
  ]) {
    const { successes } = await partner.post('alpha', [withPattern(pattern, fields)]);
    expect(successes[0].message).toContain(reason);
  }
});
