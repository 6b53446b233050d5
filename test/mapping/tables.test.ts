import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { severityOf } from '../../src/mapping/values/severity.js';
import { valuesOfObject } from '../../src/mapping/values/stix-values.js';
import { patternOfValue, readUpstreamValue } from '../../src/mapping/values/value.js';
import { scratchFolder } from '../support/scratch.js';

const shipped = loadMappings();
const textOf = (name) => readFileSync(`mappings/${name}.json`, 'utf8');

function folderWith(file, content) {
  const folder = scratchFolder();
  writeFileSync(join(folder, file), content);
  return folder;
}

const edited = (name, from, to) => folderWith(`${name}.json`, textOf(name).replace(from, to));

test('the shipped schemas are valid JSON Schema', () => {
  const files = readdirSync('mappings/schemas');
  expect(files).toHaveLength(6);
  for (const file of files)
    expect(new Ajv().validateSchema(JSON.parse(readFileSync(`mappings/schemas/${file}`, 'utf8')))).toBe(true);
});

test('mappings can be sent to a worker thread', () => expect(structuredClone(shipped)).toEqual(shipped));

test('a folder replaces only the tables that it holds, and changes the digest', () => {
  const mappings = loadMappings(edited('severity', '85', '95'));
  expect(severityOf(mappings, [3]).confidence).toBe(95);
  expect(mappings.lifetimes).toEqual(shipped.lifetimes);
  expect(mappings.digest).not.toBe(shipped.digest);
});

test('a new row works in both directions', () => {
  const row = { name: 'mutex', syntax: 'text', upstream: { '2.0': 'MUTEX' }, path: 'mutex:name' };
  const mappings = loadMappings(
    folderWith('indicator-types.json', JSON.stringify({ observables: [row], entities: [] })),
  );
  const pattern = patternOfValue(mappings, readUpstreamValue(mappings, 'MUTEX', 'Lock'));
  expect(pattern).toBe("[mutex:name = 'Lock']");
  expect(valuesOfObject(mappings, { type: 'indicator', pattern, pattern_type: 'stix' })).toEqual([
    { type: 'mutex', value: 'Lock', key: 'lock' },
  ]);
});

test.each([
  ['a BOM and CRLF', 'tlp.json', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16', 'tlp.json', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['another case in its name', 'TLP.JSON', (text) => text],
  [
    'its keys reordered',
    'tlp.json',
    (text) =>
      JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(text)).slice(1).reverse()), null, '\t'),
  ],
])('a table with %s means the same', (_, file, save) => {
  expect(loadMappings(folderWith(file, save(textOf('tlp')))).digest).toBe(shipped.digest);
});

test.each([
  ['severity', '85', '185', '/levels/3/confidence must be <= 100, but is 185'],
  ['severity', '"confidence"', '"confidense"', '/levels/0 has an unknown key "confidense"'],
  ['severity', '"LOW"', '"high"', '/levels/3/priorityScore repeats "HIGH"'],
  ['severity', '85,', '85', 'is not JSON'],
  ['lifetimes', '"30d"', '"a month"', '/types/ipv4 must be a number of days or hours'],
  ['severity', '"LOW"', '"LOW "', '/levels/1/priorityScore must be one line of text'],
  ['lifetimes', '"ipv4"', '"IP4"', '/types/IP4 is not an indicator type'],
  ['lifetimes', '"ipv6"', '"ipv4"', 'repeats a key on line 6'],
  ['tlp', '"OPEN": "clear"', '"OPEN": "blue"', '/enclaveTypes/OPEN must be one of "clear"'],
  ['tlp', '"tlp-green"', '"tlp:red"', '/tags/green/0 always means red'],
  ['indicator-types', '"name": "ipv6"', '"name": "ipv4"', '/observables/1/name repeats "ipv4"'],
  ['indicator-types', "hashes.'SHA-1'", 'hashes.SHA-1', '/observables/8/path is not a STIX object path'],
  ['indicator-types', '"CVE"', '"MD5"', '/entities/0/upstream repeats "MD5"'],
  ['report-fields', '["title"]', '["heading"]', '/publish/name/0 must be one of'],
])('%s.json with %s changed to %s is refused', (name, from, to, message) => {
  const folder = edited(name, from, to);
  expect(() => loadMappings(folder)).toThrow(`${join(folder, name)}.json: ${message}`);
});

test('a misnamed table or a missing folder is an error, not a silent default', () => {
  expect(() => loadMappings(folderWith('lifetime.json', '{}'))).toThrow('lifetime.json: is not a table');
  expect(() => loadMappings(join(scratchFolder(), 'absent'))).toThrow('cannot be read as a folder');
});
