import { afterAll, expect, test } from 'vitest';
import { systemClock } from '../../src/clock/clock.js';
import { HubDb } from '../../src/hub/db/database.js';
import { readFeed } from '../../src/hub/feeds/feed.js';
import { makeFolder } from '../support/scratch.js';

const folder = makeFolder();
const db = new HubDb(folder.path, systemClock);
afterAll(() => {
  db.close();
  folder.remove();
});

const read = (file, options = {}) => readFeed(db, Buffer.from(file), { severity: 'high', ...options });
const MD5 = '5d41402abc4b2a76b9719d911017c592';
const SHA1 = 'aaf4c61ddcc5e8a2dabede0f3b482cd9aea9434d';
const DSHIELD = '198.51.100.0\t198.51.100.255\t24\t342\tEXAMPLE-AS\tUS\tabuse@example.net\n';
const TWO = 'DOMAIN a.example.com; DOMAIN b.example.com';

test.each([
  [
    '{"cidr":"198.51.100.0/24","sblid":"SBL1"}\n{"type":"metadata","timestamp":1779273396,"records":1}\n',
    'CIDR_BLOCK 198.51.100.0/24',
  ],
  [DSHIELD, 'CIDR_BLOCK 198.51.100.0/24'],
  [`Start\tEnd\tNetblock\tAttacks\tName\tCountry\temail\n${DSHIELD}`, 'CIDR_BLOCK 198.51.100.0/24'],
  ['first_ip,last_ip\n192.0.2.1,192.0.2.3', 'IP4 192.0.2.1; CIDR_BLOCK 192.0.2.2/31'],
  ['192.0.2.0 - 192.0.2.127', 'CIDR_BLOCK 192.0.2.0/25'],
  ['0.0.0.0 a.example.com\n0.0.0.0 b.example.com\n', TWO],
  [
    '127.0.0.1\tlocalhost\n::1 ip6-localhost ip6-loopback\n127.0.0.1\ta.example.com # ads\n127.0.0.1\tb.example.com',
    TWO,
  ],
  ['127.0.0.1\ta.example.com\n127.0.0.1\tb.example.com', TWO],
  ['a.example.com # one, two\nb.example.com ; three', TWO],
  ['; Title\n;\n198.51.100.0/24 ; SBL1\n', 'CIDR_BLOCK 198.51.100.0/24'],
  ['! Title\n||a.example.com^\n.b.example.com', TWO],
  ['*.a.example.com\nb.example.com\n', TWO],
  ['Our blocklist\n\na.example.com\nb.example.com\n', TWO],
  ['# Domains\na.example.com,phishing\nb.example.com,spam\n', TWO],
  ['#ip,ioc\n203.0.113.5,Possible C2 IP\n', 'IP4 203.0.113.5'],
  [
    `category,type,value,to_ids\nNetwork activity,ip-dst|port,203.0.113.6|443,1\nPayload delivery,filename|md5,a.exe|${MD5},1\n`,
    `IP4 203.0.113.6; MD5 ${MD5}`,
  ],
  [
    'category,type,value,to_ids\nNetwork activity,ip-dst,203.0.113.5,1\nExternal analysis,link,https://blog.example.org/post,0\n',
    'IP4 203.0.113.5',
  ],
  [`value,entity_type\n"${SHA1},${MD5}",file`, `SHA1 ${SHA1}; MD5 ${MD5}`],
  [
    'a.example.com\nb.example.com\nget-update.sh\nupdate-check.zip\n',
    `${TWO}; DOMAIN get-update.sh; DOMAIN update-check.zip`,
  ],
  ['dropper.exe\nupdate-check.zip\n', 'SOFTWARE dropper.exe; SOFTWARE update-check.zip'],
  ['203.0.113.1,203.0.113.2,203.0.113.3', 'IP4 203.0.113.1; IP4 203.0.113.2; IP4 203.0.113.3'],
  ['a.example.com b.example.com', TWO],
  ['#fields\tindicator\tindicator_type\na.example.com\tIntel::DOMAIN\nb.example.com\tIntel::DOMAIN', TWO],
  [
    'https://a.example.com/r?to=1,https://b.example.com/',
    'URL https://a.example.com/r?to=1,https://b.example.com/',
  ],
  ['url,feed_link\nhttps://a.example.com/x,https://feed.example.org/1', 'URL https://a.example.com/x'],
])('%j is read as %s', (file, expected) => {
  const { entries, rejected } = read(file);
  expect(rejected).toEqual([]);
  expect(entries.map(({ type, value }) => `${type} ${value}`).join('; ')).toBe(expected);
});

test.each([
  ['ip,hostname\n192.0.2.1,ptr.example.net\n', 'value=HEADER', 'ip+hostname'],
  ['a.example.com,192.0.2.1\n', 'value=NUMBER', '1+2'],
  ['Bedrohung,email\na.example.com,abuse@example.net\n', 'value=HEADER', 'Bedrohung+email'],
])('two columns of values in %j are not chosen between', (file, advice, both) => {
  expect(() => read(file)).toThrow(advice);
  expect(read(file, { column: { value: both } }).entries).toHaveLength(2);
});

test('a mistyped first value is rejected, and not taken for a title', () => {
  expect(read('192.0.2.300\n192.0.2.1\n').rejected).toEqual([
    { place: 'line 1', reason: '"192.0.2.300" is not an indicator' },
  ]);
});

test('a web page gives no values', () => {
  expect(() => read('<!DOCTYPE html>\n<body>\nhttps://login.example.org/\n</body>')).toThrow('web page');
});

test("a TLS fingerprint is not taken for a file's hash", () => {
  expect(() => read(`# ja3_md5,reason\n${MD5},Dridex\n`)).toThrow('"ja3_md5"');
});
