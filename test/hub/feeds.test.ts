import { afterAll, describe, expect, test } from 'vitest';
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

const read = (file, options = {}) => readFeed(db, Buffer.from(file), options);
const scored = (file, options?) => {
  const { entries, rejected } = read(file, options);
  expect(rejected).toEqual([]);
  return entries.map(({ value, statement }) => [value, statement.severity]);
};
const column = (header, cells) =>
  [`value;${header}`, ...cells.map((cell, at) => `192.0.2.${at};${cell}`)].join('\n');
const BOTH = [
  ['192.0.2.1', 3],
  ['evil.example.com', 1],
];
const PLAIN = 'value,severity\n192.0.2.1,high\nevil.example.com,low\n';

test.each(
  Object.entries({
    plain: PLAIN,
    'BOM and CRLF': `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`,
    'UTF-16 with tabs': Buffer.from(`\ufeff${PLAIN.replaceAll(',', '\t')}`, 'utf16le'),
    'a separator line and semicolons': `sep=;\n${PLAIN.replaceAll(',', ';')}`,
    'title and empty rows': `Indicators\nExported from feed.example.org\n,\n${PLAIN},\n\n`,
    'a header in a comment':
      '# Feed\n# "id","ioc_value","confidence_level"\n"1", "192.0.2.1", "90"\n"2", "evil[.]example[.]com", "25"\n# 2 entries',
    'other headers': 'Risk Score (0-10), IOC \n9, 192.0.2.1\n2,EVIL.example.com',
    'a column for each type': 'IP Address,Domain,Threat Level\n192.0.2.1,,Critical\n-,evil.example.com,LOW',
    'two exports joined': 'value,severity\n192.0.2.1,3\n\ufeffvalue,severity\nevil.example.com,1',
    'no header': '192.0.2.1,ip,high\nevil.example.com,domain,low',
    'a repeated value': `${PLAIN}192.0.2.1,benign`,
    'a JSON list':
      '[{"Value":"192.0.2.1","severityLevel":3},{"Value":"evil.example.com","severityLevel":"1"}]',
    'JSON in a wrapper':
      '{"links":["https://example.org"],"data":{"ips":[{"ioc":"192.0.2.1","score":99}],"hosts":[{"ioc":"evil.example.com","score":20}]}}',
    'nested JSON':
      '{"items":[{"observable":{"value":"192.0.2.1"},"priorityScore":"HIGH"},{"observable":{"value":"evil.example.com"},"priorityScore":"LOW"}]}',
    'JSON lines': '{"value":"192.0.2.1","score":0.9}\n\n{"value":"evil.example.com","score":0.1}\n',
    'JSON keyed by value': '{"192.0.2.1":"high","evil.example.com":{"score":"low"}}',
    'hand-edited JSON':
      '// Ours\n[{"value":"192.0.2.1","score":3,"note":NaN,},/* b */{"value":"evil.example.com","score":1},]',
  }),
)('%s', (_, file) => {
  expect(scored(file)).toEqual(BOTH);
});

test('a plain list needs a severity, and keeps the commas of its URLs', () => {
  const list = '# Blocklist\nhttps://evil.example.com/a?b=1,2\n192.0.2.1\n';
  expect(() => read(list)).toThrow('--severity');
  expect(scored(list, { severity: 'medium' })).toEqual([
    ['https://evil.example.com/a?b=1,2', 2],
    ['192.0.2.1', 2],
  ]);
});

test('every field is read, through quotes, line breaks and an old encoding', () => {
  const file =
    'value,type,score,First Seen,malware,actor,description\nevil.zip,hostname,80%,2026-01-02,Emotet|Ryuk,Heron,"Café, ""b""\nc"';
  expect(read(Buffer.from(file, 'latin1')).entries).toEqual([
    {
      type: 'DOMAIN',
      value: 'evil.zip',
      statement: {
        severity: 3,
        score: { name: 'score', value: '80%' },
        firstSeen: Date.UTC(2026, 0, 2),
        description: 'Café, "b"\nc',
        attributes: [
          { type: 'MALWARE', value: 'EMOTET' },
          { type: 'MALWARE', value: 'RYUK' },
          { type: 'THREAT_ACTOR', value: 'Heron' },
        ],
      },
    },
  ]);
});

test('unknown headers are listed, and can be named', () => {
  const file = 'Adresse;Stufe\n192.0.2.1;3\nevil.example.com;1';
  expect(() => read(file)).toThrow('"Adresse", "Stufe". Name one with --column value=HEADER');
  expect(scored(file, { column: { value: 'adresse', score: 'Stufe' } })).toEqual(BOTH);
});

test('without a header, any column can be named by its number', () => {
  const file = '192.0.2.1,ip,high\nevil.example.com,domain,low';
  expect(scored(file, { column: { value: '1', type: '2', score: '3' } })).toEqual(BOTH);
  expect(scored('192.0.2.1', { column: { value: '1' }, severity: 'high' })).toEqual([BOTH[0]]);
});

test('a bad row is rejected alone, with its line and the cause', () => {
  const { entries, rejected } = read(
    'value,score,note\nwords here,1\n192.0.2.1,hihg\n192.0.2.2,1,"open\n192.0.2.3,1,a,b\n192.0.2.4,2,"fine"',
  );
  expect(entries.map(({ value }) => value)).toEqual(['192.0.2.4']);
  expect(rejected.map(({ place, reason }) => `${place}: ${reason}`)).toEqual([
    'line 2: "words here" is not an indicator',
    expect.stringMatching(/^line 3: "hihg" is not a score/),
    'line 4: a quote is never closed',
    expect.stringMatching(/^line 5: it has more cells/),
  ]);
});

test.each([
  ['', 'holds no indicators'],
  ['PK\x03\x04', 'Save the sheet as CSV'],
  ['[\n{"value": "192.0.2.1"\n"score": 1}]', 'not valid JSON on line 3'],
  ['{"type":"bundle","objects":[]}', 'STIX bundle'],
])('the file %j is refused: %s', (file, cause) => {
  expect(() => read(file)).toThrow(cause);
});

describe('scores', () => {
  const severities = (header, cells, options?) =>
    scored(column(header, cells), options).map(([, severity]) => severity);

  test('numbers fall into the bands of their scale', () => {
    expect(severities('score', [0, 1, 29, 30, '69,5', 70, 100, 'n/a'])).toEqual([
      0,
      1,
      1,
      2,
      2,
      3,
      3,
      undefined,
    ]);
    expect(severities('score', [0, 1, 2, 3, -1])).toEqual([0, 1, 2, 3, undefined]);
    expect(severities('score', [1, 2, 3], { scale: 100 })).toEqual([1, 1, 1]);
    expect(severities('score', ['7/10', '2/5'])).toEqual([3, 2]);
  });

  test('no confidence is not benign, but the word is', () => {
    expect(severities('confidence', [0, '0%', 90])).toEqual([undefined, undefined, 3]);
    expect(severities('confidence', ['false positive', 0], { severity: 'high' })).toEqual([0, 3]);
  });

  test('a scale that is not plain must be given', () => {
    expect(() => read(column('score', [1, 5]))).toThrow('--scale');
    expect(() => read(column('score', [1, 2, 3, 3, 3, 33]))).toThrow('--scale');
  });
});

describe('dates', () => {
  const times = (cells, options = {}) =>
    read(column('last_seen', cells), { severity: 'low', ...options }).entries.map(
      ({ statement }) => statement.lastSeen,
    );
  const time = Date.UTC(2026, 1, 13, 18);

  test.each([
    '2026-02-13T18:00:00Z',
    '2026-02-13 18:00:00 UTC',
    '2026-02-13T19:30:00.000+01:30',
    '2026/2/13 18:00',
    '2/13/26 6:00 PM',
    '13.02.2026 18:00',
    'Fri, 13 Feb 2026 18:00:00 GMT',
    'February 13, 2026 6:00 pm',
    '46066.75',
    String(time),
    String(time / 1000),
  ])('%s', (cell) => {
    expect(times([cell])).toEqual([time]);
  });

  test('the order of day and month comes from the file or the operator, and is never guessed', () => {
    expect(times(['01/02/2026', '13/02/2026'])[0]).toBe(Date.UTC(2026, 1, 1));
    expect(() => times(['01/02/2026'])).toThrow('--date-order');
    expect(times(['01/02/2026'], { dateOrder: 'mdy' })).toEqual([Date.UTC(2026, 0, 2)]);
    expect(times(['2026-02-30', 'soon'])).toEqual([]);
  });
});
