import fc from 'fast-check';
import { expect, test } from 'vitest';
import { defang } from '../../src/values/fang.js';
import { Suppressions } from '../../src/values/suppressions.js';
import { readTyped } from '../../src/values/typed.js';

const SHA = 'ab'.repeat(32);
const valuesOf = (line) => readTyped(line).map(({ value }) => value);

test.each([
  ['hxxp[s]://evil[.]example/a', 'https://evil.example/a'],
  ['hxxps[://]evil(dot)example/a,b', 'https://evil.example/a,b'],
  ['<https://evil.example/a>.', 'https://evil.example/a'],
  ['evil [dot] example', 'evil.example'],
  ['evil\\.example\\.com', 'evil.example.com'],
  ['EVIL.example:8443', 'evil.example'],
  ['boss[at]example.com;', 'boss@example.com'],
  ['email:boss@example.com', 'boss@example.com'],
  ['203\\.0\\.113\\.32', '203.0.113.32'],
  ['203[.]0[.]113[.]32.', '203.0.113.32'],
  ['203.0.113.10:443', '203.0.113.10'],
  ['203.0.113[.]10[:]443,', '203.0.113.10'],
  ['"203.0.113.10"', '203.0.113.10'],
  ['“203.0.113.10”', '203.0.113.10'],
  ['(203.0.113.10)', '203.0.113.10'],
  ['- IP: 203.0.113.10', '203.0.113.10'],
  ['src_ip=203.0.113.10', '203.0.113.10'],
  ['\u200b203.0.113.010', '203.0.113.10'],
  ['[2001:DB8::1]:443', '2001:db8::1'],
  ['[2001:db8::1]', '2001:db8::1'],
  ['2001:db8::', '2001:db8::'],
  ['203.0.113.0/24,', '203.0.113.0/24'],
  [`sha256:${SHA.toUpperCase()}`, SHA],
  [`SHA-256 : ${SHA}`, SHA],
  ['cve-2021-44228', 'CVE-2021-44228'],
  ['HKLM\\Software\\Run Once', 'HKEY_LOCAL_MACHINE\\Software\\Run Once'],
  ["[ipv4-addr:value = '203.0.113.10']", '203.0.113.10'],
  ...[
    '203.0.113.999',
    '203.0.113',
    '203.0.113.0/33',
    '203.0.113.1-203.0.113.9',
    '203.0.113.1 - 203.0.113.9',
    'fe80:::1',
    '*.example.com',
    'two words',
    SHA.slice(1),
  ].map((text) => [text, null]),
])('%s is %s', (line, value) => {
  expect(readTyped(line)).toEqual([{ input: line, value }]);
});

test.each([
  ['203.0.113.1 203.0.113.2', ['203.0.113.1', '203.0.113.2']],
  ['"203.0.113.1","evil.example";192.0.2.0/24', ['203.0.113.1', 'evil.example', '192.0.2.0/24']],
  ['http://a.example/x,http://b.example/y', ['http://a.example/x', 'http://b.example/y']],
  ['203.0.113.1, 203.0.113.999', ['203.0.113.1', null]],
  ['Failed login from 203.0.113.1 port 22', [null, '203.0.113.1', null]],
  [
    "[ipv4-addr:value IN ('192.0.2.1', '192.0.2.2') AND ipv4-addr:value != '192.0.2.3']",
    ['192.0.2.1', '192.0.2.2'],
  ],
])('%s holds several', (line, values) => {
  expect(valuesOf(line)).toEqual(values);
});

test('a block with host bits is read as its network, and marked', () => {
  expect(readTyped('203.0.113.21/2')).toMatchObject([{ value: '192.0.0.0/2', hasHostBits: true }]);
});

test('values survive defanging, quoting and any separator', () => {
  const value = fc.oneof(
    fc.ipV4(),
    fc.domain().filter((name) => /\.[a-z]{2,}$/.test(name)),
  );
  const dress = fc.constantFrom(
    (text) => text,
    defang,
    (text) => `"${text}"`,
    (text) => `${defang(text)}:443`,
  );
  fc.assert(
    fc.property(
      fc.array(fc.tuple(value, dress), { minLength: 1 }),
      fc.constantFrom(' ', ', ', ',', ';', '\t'),
      (items, separator) => {
        expect(valuesOf(items.map(([text, as]) => as(text)).join(separator))).toEqual(
          items.map(([text]) => text),
        );
      },
    ),
    { seed: 1 },
  );
});

test('an entry covers a network exactly when the two overlap', () => {
  const network = fc.tuple(fc.nat(255), fc.integer({ min: 24, max: 32 })).map(([last, length]) => {
    const size = 2 ** (32 - length);
    const first = last - (last % size);
    return { first, size, key: `192.0.2.${first}${length < 32 ? `/${length}` : ''}` };
  });
  fc.assert(
    fc.property(fc.array(network, { maxLength: 5 }), network, fc.boolean(), (entries, asked, exact) => {
      const suppressions = new Suppressions(
        entries.map(({ key }) => ({ origin: 'withdrawn', entry: key, exact })),
      );
      const meets = ({ first, size, key }) =>
        exact ? key === asked.key : first < asked.first + asked.size && asked.first < first + size;
      expect(suppressions.covering(asked.key) !== undefined).toBe(entries.some(meets));
    }),
    { seed: 2, numRuns: 500 },
  );
});

test("a URL's own closing bracket is kept, and the sentence's is not", () => {
  const valuesOf = (line) => readTyped(line).map(({ value }) => value);
  expect(valuesOf('("hxxp://a[.]example/x_(y)"), (http://b.example/z)')).toEqual([
    'http://a.example/x_(y)',
    'http://b.example/z',
  ]);
});
