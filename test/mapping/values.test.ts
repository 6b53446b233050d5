import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { validUntil } from '../../src/mapping/values/lifetime.js';
import { reportProperties, submissionFields } from '../../src/mapping/values/report-fields.js';
import { severityOf } from '../../src/mapping/values/severity.js';
import { valuesOfObject } from '../../src/mapping/values/stix-values.js';
import { defaultTlp, tagOfTlp, tlpOfTags } from '../../src/mapping/values/tlp-tags.js';
import { patternOfValue, readUpstreamValue } from '../../src/mapping/values/value.js';
import { TLP_LEVELS } from '../../src/stix/tlp.js';
import { defang } from '../../src/values/fang.js';
import { valueKey } from '../../src/values/key.js';
import { MD5, SHA256, UPSTREAM_VALUES } from './upstream-values.js';

const mappings = loadMappings();
const valuesOf = (object) => valuesOfObject(mappings, object).map(({ value }) => value);
const indicator = (pattern, properties) => ({
  type: 'indicator',
  pattern,
  pattern_type: 'stix',
  ...properties,
});

describe("the service's values", () => {
  test.each(UPSTREAM_VALUES)('%s %s is published as %s, and read back', (type, text, pattern) => {
    const { kind, ...typed } = readUpstreamValue(mappings, type, text);
    expect(patternOfValue(mappings, typed)).toBe(pattern);
    expect(valuesOfObject(mappings, indicator(pattern))).toEqual([typed]);
    expect(valueKey(text)).toBe(typed.key);
    expect(valueKey(defang(typed.value))).toBe(typed.key);
  });

  test.each([
    ['CVE', 'cve-2021-44228', { kind: 'entity', type: 'vulnerability', value: 'CVE-2021-44228' }],
    ['Malware Families', 'EMOTET', { kind: 'entity', type: 'malware', key: 'emotet' }],
    ['THREAT_ACTOR', 'Example Bear', { kind: 'entity', type: 'threat-actor' }],
    ['HOLOGRAM', 'a', { kind: 'unknown', reason: 'unknown-type' }],
    ['IP', '198.51.100.256', { kind: 'unknown', reason: 'malformed-value' }],
    ['MD5', SHA256, { kind: 'unknown', reason: 'malformed-value' }],
    ['SOFTWARE', 'a.exe\nb.example', { kind: 'unknown', reason: 'malformed-value' }],
  ])('%s %j is no indicator', (type, text, read) =>
    expect(readUpstreamValue(mappings, type, text)).toMatchObject(read),
  );
});

describe('keys are a stored format', () => {
  test.each([
    ['198.51.100.7', [' 198[.]51[.]100[.]7 ', '198.051.100.007', '198.51.100.7/32']],
    ['2001:db8::1', ['2001:0DB8:0:0:0:0:0:1', '[2001:db8::1]', '2001:db8::1/128', '2001[:]db8::1']],
    ['198.51.100.0/24', ['198.51.100.9/24']],
    ['xn--bcher-kva.example', ['Bücher.example.', 'bücher (dot) example']],
    ['http://a.example', ['HTTP://A.example/', 'hxxp[://]a[.]example']],
    ['https://a.example/login.php', ['hXXps[:]//a{.}example/Login[.]php']],
    ['abuse@a.example', ['Abuse[at]a[dot]example', 'mailto:abuse@A.example']],
    ['hkey_current_user\\run', ['HKCU\\Run', 'HKCU:\\Run']],
    ['+12025550123', ['+1 (202) 555-0123']],
  ])('%s', (key, spellings) => {
    for (const text of [key, ...spellings]) expect(valueKey(text)).toBe(key);
  });

  test('different values keep different keys, however long', () => {
    const long = `http://a.example/${'a'.repeat(5000)}`;
    const keys = [
      'a.example',
      'http://a.example',
      'https://a.example',
      'http://a.example/a',
      'http://a.example/a/',
      `${long}1`,
      `${long}2`,
    ].map(valueKey);
    expect(new Set(keys).size).toBe(keys.length);
    expect(Math.max(...keys.map((key) => key.length))).toBeLessThanOrEqual(600);
  });

  test('whatever the service sends, its pattern reads back under the same key', () => {
    const unit = fc.constantFrom(
      'a',
      'B.example',
      '198.51.100.',
      '1',
      '/',
      '/24',
      '.',
      ':',
      '::',
      '@',
      'http://',
      '[.]',
      "'",
      '\\',
      ' ',
      'é',
      'HKLM',
      '\0',
    );
    fc.assert(
      fc.property(
        fc.constantFrom(...mappings.typesByUpstream.keys()),
        fc.string({ unit, maxLength: 6 }),
        (type, text) => {
          const read = readUpstreamValue(mappings, type, text);
          if (read.kind !== 'observable') return;
          expect(valuesOfObject(mappings, indicator(patternOfValue(mappings, read)))).toMatchObject([
            { key: read.key },
          ]);
        },
      ),
      { seed: 7, numRuns: 5000 },
    );
  });

  test.each(['a.', '[ ', ':1', '@', '/', ' '])('a long run of %j is handled without a hang', (unit) => {
    expect(valueKey(unit.repeat(500_000)).length).toBeLessThanOrEqual(600);
    expect(readUpstreamValue(mappings, 'IP', unit.repeat(4000)).kind).toBe('unknown');
  });
});

test('a defanged value cannot become a link, and is not defanged twice', () => {
  expect(defang(defang('https://me@a.example/x.php'))).toBe('hxxps://me[@]a[.]example/x[.]php');
});

describe('only values that mean something alone leave a pattern', () => {
  test.each([
    ["[domain-name:value='a.example']", ['a.example']],
    ["[domain-name:value IN ('a.example', 'A.example', 'b[.]example')]", ['a.example', 'b.example']],
    [
      "[url:value = 'http://a.example/' OR file:name = 'a.exe'] OR [ipv4-addr:value = '192.0.2.0/24']",
      ['http://a.example/', 'a.exe', '192.0.2.0/24'],
    ],
    ["[ipv4-addr:value ISSUBSET '192.0.2.0/24']", ['192.0.2.0/24']],
    [
      `[file:name = 'svchost.exe' AND file:hashes.md5 = '${MD5}' AND file:hashes.SHA256 = '${SHA256}']`,
      [MD5, SHA256],
    ],
    [`[file:size = 1 AND (file:name = 'svchost.exe' OR file:hashes.'sha-256' = '${SHA256}')]`, [SHA256]],
    [`[file:hashes.MD5 = '${MD5}'] FOLLOWEDBY [domain-name:value = 'a.example']`, [MD5]],
    [
      "[network-traffic:dst_ref.type = 'domain-name' AND network-traffic:dst_ref.value = 'a.example']",
      ['a.example'],
    ],
    ["[network-traffic:src_ref.value = '192.0.2.1' AND network-traffic:src_port = 80]", ['192.0.2.1']],
    ["[domain-name:value = 'a.example'] WITHIN 5 SECONDS", ['a.example']],
    ["[network-traffic:src_ref.value = '192.0.2.1' AND network-traffic:dst_ref.value = '192.0.2.2']", []],
    ["[network-traffic:dst_ref.value ISSUBSET '0.0.0.0/0' AND network-traffic:dst_port = 4444]", []],
    ["[domain-name:value = 'a.example'] REPEATS 50 TIMES", []],
    ["[url:value != 'a.example' OR url:value NOT = 'a.example' OR url:value NOT IN ('a.example')]", []],
    ["[url:value MATCHES 'a.example' OR url:value LIKE 'a.example' OR url:value > 'a.example']", []],
    ["[windows-registry-key:key = 'HKLM\\\\Run' AND windows-registry-key:values[*].name = 'a']", []],
    [`[file:extensions.'windows-pebinary-ext'.sections[*].hashes.MD5 = '${MD5}']`, []],
    ["[email-message:to_refs[*].value = 'victim@a.example']", []],
    ["[domain-name:value = 'a.example'", []],
  ])('%s gives %j', (pattern, values) => expect(valuesOf(indicator(pattern))).toEqual(values));

  test.each([{ revoked: true }, { indicator_types: ['benign'] }, { pattern_type: 'sigma' }])(
    '%j gives none',
    (properties) => {
      expect(valuesOf(indicator("[domain-name:value = 'a.example']", properties))).toEqual([]);
    },
  );

  test.each([
    [{ type: 'domain-name', value: 'a[.]example', defanged: true, resolves_to_refs: ['x'] }, ['a.example']],
    [{ type: 'file', name: 'a.exe', x_score: 1, hashes: null }, ['a.exe']],
    [{ type: 'file', name: 'svchost.exe', hashes: { 'SHA-256': SHA256 } }, [SHA256]],
    [{ type: 'file', name: 'svchost.exe', hashes: { SSDEEP: '3:a:b' } }, []],
    [{ type: 'windows-registry-key', key: 'HKLM\\Run', values: [{ name: 'a' }] }, []],
    [{ type: 'software', name: 'Word' }, []],
    [{ type: 'malware', name: 'a.exe' }, []],
  ])('the object %j gives %j', (object, values) => expect(valuesOf(object)).toEqual(values));
});

test('the highest score gives the confidence', () => {
  const scores = [[0], [1], ['medium'], [1, 'HIGH', null, 0], [-1, 'UNKNOWN', undefined], []];
  expect(scores.map((some) => severityOf(mappings, some)?.confidence)).toEqual([
    0,
    15,
    50,
    85,
    undefined,
    undefined,
  ]);
});

test("validity ends at the midnight after the type's lifetime", () => {
  const seen = Date.UTC(2023, 0, 1, 9);
  expect(validUntil(mappings, 'ipv4', seen)).toBe(Date.UTC(2023, 1, 1));
  expect(validUntil(mappings, 'file-name', seen)).toBe(Date.UTC(2024, 0, 2));
});

test('tags and enclave types give TLP levels', () => {
  for (const level of TLP_LEVELS)
    expect(tlpOfTags(mappings, ['tlp:white', tagOfTlp(mappings, level)])).toBe(level);
  expect(tlpOfTags(mappings, ['red', 'phishing'])).toBeUndefined();
  expect(['OPEN', 'community', 'NEW', undefined].map((type) => defaultTlp(mappings, type))).toEqual([
    'clear',
    'green',
    'amber',
    'amber',
  ]);
});

describe('report fields', () => {
  test("the service's report gives valid properties even from odd fields", () => {
    const report = {
      id: 'r1',
      title: ' ',
      reportBody: null,
      timeBegan: 1e18,
      created: 1000,
      externalTrackingId: 'CVE-2024-1234',
    };
    expect(reportProperties(mappings, { ...report, externalUrl: 'https://a.example/a b|c%' })).toEqual({
      name: 'Untitled report',
      published: '1970-01-01T00:00:01.000Z',
      report_types: ['threat-report'],
      external_references: [
        { source_name: 'enclave-report', external_id: 'r1' },
        { source_name: 'external-tracking-id', description: 'CVE-2024-1234' },
        { source_name: 'external-url', url: 'https://a.example/a%20b%7Cc%25' },
      ],
    });
    expect(reportProperties(mappings, { created: 1, externalUrl: 'ticket 7' }).external_references).toEqual([
      { source_name: 'external-url', description: 'ticket 7' },
    ]);
  });

  test('a grouping with no name still gives a submission', () => {
    const grouping = {
      type: 'grouping',
      context: 'suspicious-activity',
      created: '2024-05-01T12:00:00.123456Z',
      external_references: [{ url: 'prose' }, { url: 'https://a.example/1' }],
    };
    expect(submissionFields(mappings, grouping)).toEqual({
      title: 'suspicious-activity',
      reportBody: '',
      timeBegan: '2024-05-01T12:00:00.123Z',
      externalUrl: 'https://a.example/1',
    });
  });
});
