// The contract that every list format keeps.

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { describeList, formatOf, LISTS } from '../../src/formats/lists/catalogue.js';
import { lineOf } from '../../src/formats/lists/format.js';
import { canonicalValue, recognise } from '../../src/values/syntaxes.js';

const ORIGIN = { id: '0b1f6d0c-52a1-4c57-9f0e-2f6f3c1d8e44', alias: 'fire-wall' };
const SAMPLES = {
  ipv4: '203.0.113.7',
  ipv6: '2001:db8::7',
  'ipv4-cidr': '203.0.113.0/24',
  'ipv6-cidr': '2001:db8::/48',
  domain: 'evil.example',
  url: 'http://evil.example/a?b=c',
  email: 'someone@evil.example',
  md5: 'a1'.repeat(16),
  sha1: 'a1'.repeat(20),
  sha256: 'a1'.repeat(32),
};

const awkward = fc
  .array(
    fc.constantFrom(...'a*^#;"\\ ,$|(){}.=+@:/?é\u00a0', '\t', '%0a', '\n', '.rpz-ip', 'x'.repeat(130)),
    { maxLength: 8 },
  )
  .map((parts) => parts.join(''));
const values = fc
  .tuple(
    fc.constantFrom(
      ['url', 'http://a.example/', ''],
      ['url', 'https://', '.example/'],
      ['domain', 'a', '.example'],
      ['domain', 'a.b', ''],
      ['email', '"', '"@a.example'],
    ),
    awkward,
  )
  .map(([[syntax, before, after], text]) => ({
    syntax,
    value: canonicalValue(syntax, before + text + after),
  }))
  .filter(({ value }) => value !== undefined);

const linesOf = (format, syntax, value) => {
  const spelling = (format.syntaxes?.includes(syntax) ?? true) ? format.spell(value, syntax) : undefined;
  return spelling && lineOf(format, spelling, { value, type: syntax, confidence: 50 }, ORIGIN);
};

describe.each(
  LISTS.filter(({ format }) => format.syntaxes?.length !== 0).map((list) => [describeList(list), list]),
)('%s', (_, { file, format }) => {
  test('gives each ordinary value of its kinds a line of its own', () => {
    const own = Object.entries(SAMPLES).filter(
      ([syntax]) =>
        (format.syntaxes?.includes(syntax) ?? true) &&
        !(file.startsWith('suricata') && syntax.endsWith('cidr')),
    );
    const lines = own.map(([syntax, value]) => linesOf(format, syntax, value));
    expect(new Set(lines).size).toBe(Math.max(own.length, 1));
    for (const line of lines) expect(line).toMatch(/^[^#;\s][^\n]*\n$/);
    expect((format.head?.(ORIGIN, 1) ?? '') + (format.placeholder ?? '')).toMatch(/^$|\n$/);
  });

  test('lets no value add a line, a field, a wildcard or a directive, and cuts none', () => {
    const property = fc.property(values, ({ syntax, value }) => {
      const line = linesOf(format, syntax, value);
      if (!line) return;
      expect(line).toMatch(/^[^\r\n]+\n$/);
      if (format.detailed) return;
      const fields = line.trimEnd().split(/\s/);
      expect(fields.length).toBe({ 'rpz.zone': 3, 'zeek.intel': 6 }[file] ?? 1);
      expect(fields[0]).toMatch(/^(?![#;$*])[!-~]+$/);
      if (file === 'url.txt') expect(fields[0]).not.toMatch(/(?<!\\)\*/);
      if (file === 'rpz.zone') expect(fields[0]).toMatch(/^[\w.-]+\.(?!rpz-)[\w-]+$/);
      if (syntax === 'url') expect(format.spell(`${value}/z`, syntax)).not.toBe(format.spell(value, syntax));
    });
    fc.assert(property, { seed: 15, numRuns: 150 });
  });
});

test.each([
  ['url.txt', undefined, 'https://evil.example/a b/é', 'https://evil.example/a%20b/%C3%A9'],
  ['url.txt', undefined, 'http://*.example/', undefined],
  ['url.txt', 'paloalto', 'https://evil.example', 'evil.example/'],
  ['url.txt', 'paloalto', 'https://evil.example:443/A', 'evil.example/a'],
  ['url.txt', 'paloalto', 'http://evil.example:8080/a', undefined],
  ['url.txt', 'paloalto', `http://evil.example/${'a'.repeat(250)}`, undefined],
  ['url.txt', 'fortigate', 'https://shared.example/#/login', undefined],
  ['url.txt', 'cisco', 'http://bank.example@evil.example/', undefined],
  ['url.txt', 'squid', 'http://evil.example/a?b=*', '^http://evil\\.example/a\\?b=\\*$'],
  ['rpz.zone', undefined, '192.0.2.0/24', '24.0.2.0.192.rpz-ip'],
  ['rpz.zone', undefined, '2001:db8::7', '128.7.zz.db8.2001.rpz-ip'],
  ['rpz.zone', undefined, '2001:db8::/48', '48.zz.db8.2001.rpz-ip'],
  ['zeek.intel', undefined, 'https://evil.example/a', 'evil.example/a\tIntel::URL'],
  ['suricata-domain.txt', undefined, 'evil.example', 'ZXZpbC5leGFtcGxl'],
  ['suricata-ip.txt', undefined, '192.0.2.0/24', undefined],
])('%s (%s) spells %s as %s', (file, profile, text, spelling) => {
  const { syntax, value } = recognise(text);
  expect(formatOf({ file, profile }).spell(value, syntax)).toBe(spelling);
});
