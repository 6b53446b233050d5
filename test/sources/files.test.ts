import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { readFeed } from '../../src/formats/feeds/feed.js';
import { settleLayout } from '../../src/formats/feeds/settle.js';
import { FeedError } from '../../src/formats/feeds/table.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { listPresets } from '../../src/operations/sources/presets.js';
import { approveShrinkage, previewSource, setSource } from '../../src/operations/sources/sources.js';
import { vocabularyOf } from '../../src/sources/vocabulary.js';
import { indicator } from '../push/objects.js';
import { hosts, setVariable, sourceScene } from './rig.js';

const [MD5, SHA1, SHA256] = [32, 40, 64].map((length) => 'ab'.repeat(length / 2));
const BLOCK = ['198.51.100.0/24'];

/** Written after each feed's description, with values from the documentation ranges. */
const PRESETS = {
  feodo: [
    '# Feodo\n#\n"first_seen_utc","dst_ip","dst_port","c2_status","last_online","malware"\n"2026-01-02 03:04:05","192.0.2.1","443","online","2026-01-09","Emotet"\n"2026-01-02 03:04:05","192.0.2.2","443","offline","","QakBot"\n# END 2 entries',
    ['192.0.2.1'],
  ],
  urlhaus: [
    '####\n# URLhaus #\n# Terms: https://urlhaus.example/api/\n# id,dateadded,url,url_status,last_online,threat,tags,urlhaus_link,reporter\r\n"1","2026-01-02 03:04:05","http://192.0.2.1:81/a,b","online","","malware_download","elf,mips","https://urlhaus.example/url/1/","x"\r\n',
    ['http://192.0.2.1:81/a,b'],
  ],
  threatfox: [
    `# "first_seen_utc","ioc_id","ioc_value","ioc_type","malware_printable","last_seen_utc","confidence_level","reference"\n"2026-01-02 03:04:05", "1", "192.0.2.1:443", "ip:port", "Remcos", "", "75", "https://ref.example/1"\n"2026-01-02 03:04:05", "2", "${MD5}", "md5_hash", "Unknown malware", "", "100", "None"\n# Number of entries: 2\n`,
    ['192.0.2.1', MD5],
  ],
  malwarebazaar: [
    `# "first_seen_utc","sha256_hash","md5_hash","sha1_hash","file_name","signature","imphash"\n"2026-01-02 03:04:05", "${SHA256}", "${MD5}", "${SHA1}", "a.zip", "n/a", "${'cd'.repeat(16)}"\n`,
    [SHA256, SHA1, MD5],
  ],
  'spamhaus-drop': [
    '{"cidr":"198.51.100.0/24","sblid":"SBL1","rir":"arin"}\n{"type":"metadata","records":1}\n',
    BLOCK,
  ],
  'spamhaus-drop-v6': [
    '{"cidr":"2001:db8::/32","sblid":"SBL1"}\n{"type":"metadata","records":1}\n',
    ['2001:db8::/32'],
  ],
  'firehol-level1': ['#\n# firehol_level1\n# Source URL : https://a.example/\n#\n198.51.100.0/24\n', BLOCK],
  dshield: [
    '# DShield\n#\n198.51.100.0\t198.51.100.255\t24\t342\tEXAMPLE-AS\tUS\tabuse@example.net\n# END\n',
    BLOCK,
  ],
  'et-compromised': ['192.0.2.1\n', ['192.0.2.1']],
  openphish: [
    'https://a.example.com/?a=1,2;3\nhttp://b.example.com/#x\n',
    ['https://a.example.com/?a=1,2;3', 'http://b.example.com/#x'],
  ],
  'cisa-kev': [
    '{"count":1,"vulnerabilities":[{"cveID":"CVE-2026-1234","dateAdded":"2026-01-02","shortDescription":"A flaw","notes":"https://a.example/"}]}',
    ['CVE-2026-1234'],
  ],
};

test('each preset for a file reads a file of its shape', async () => {
  const { site, context, add, poll } = await sourceScene();
  setVariable('FEED_KEY', 'key');
  for (const { name, settings } of listPresets().filter(({ settings }) => settings.format !== 'misp')) {
    const [file, values] = PRESETS[name];
    site.pages['/feed'] = file;
    const changes = {
      preset: name,
      url: `${site.url}/feed`,
      ...(settings.header && { 'secret-env': 'FEED_KEY' }),
    };
    const { preview, terms } = await previewSource(context, changes);
    expect([name, preview.values.map(({ value }) => value), preview.rejected]).toEqual([name, values, 0]);
    expect(terms).toBeTruthy();
    await add(changes, name);
    expect([name, await poll(name)]).toMatchObject([name, { added: values.length, notes: [] }]);
  }
});

async function following(file, changes = {}) {
  const scene = await sourceScene();
  scene.site.pages['/feed'] = file;
  await scene.add({ url: `${scene.site.url}/feed`, format: 'csv', ...changes });
  await scene.poll();
  const next = (body) => {
    scene.site.pages['/feed'] = body;
    return scene.poll();
  };
  return { ...scene, next };
}

test('columns are found by the names that were settled, and never guessed again', async () => {
  const { next, served, context, poll } = await following(
    'domain,score,link\na.example.com,high,https://ref.example/\n',
  );
  await next('link,added,domain,score\nhttps://ref.example/,x,b.example.com,low\n');
  expect(await served()).toEqual(['b.example.com']);
  const renamed = 'url,host,score\nhttps://ref.example/,c.example.com,low\n';
  expect((await next(renamed)).error).toContain('lost its column "domain"');
  await setSource(context, 'feed', { column: 'value=host' });
  await poll();
  expect(await served()).toEqual(['c.example.com']);
});

test('a row with one bad cell keeps its value, and the others are followed', async () => {
  const { next, served } = await following(
    'ioc,score\na.example.com,high\nb.example.com,high\nc.example.com,low\n',
  );
  const { notes } = await next(
    'ioc,score\na.example.com,7\nc.example.com,benign\nd.example.com,low\ne.example.com,low\n',
  );
  expect(notes).toEqual(['1 row set aside: line 2: the score 7 has no scale; give --scale']);
  expect(await served()).toEqual(['a.example.com', 'd.example.com', 'e.example.com']);
});

test('a file that was cut off before it was served is known by its count, its footer or its last row', async () => {
  const rows = 'ioc,note\na.example.com,x\nb.example.com,x\n';
  const { next, served } = await following(`${rows}# END 2 entries\n`);
  expect((await next('ioc,note\na.example.com,x\n')).error).toContain('# END');
  expect((await next('ioc,note\na.example.com,x\n# END 2 entries')).error).toContain(
    'has 2 records, and has 1',
  );
  expect(await served()).toHaveLength(2);
  expect((await (await following(rows)).next('ioc,note\na.example.com,x\nb.example.co')).error).toContain(
    'cut off in line 3',
  );
});

/** A ZIP archive that stores one file. */
function zipOf(text, statedSize = text.length) {
  const name = Buffer.from('full.csv');
  const part = (length, fields) => {
    const bytes = Buffer.alloc(length);
    for (const [at, value] of Object.entries(fields))
      bytes.writeUIntLE(value, Number(at), value > 0xffff ? 4 : 2);
    return bytes;
  };
  const local = Buffer.concat([part(30, { 0: 0x04034b50, 26: name.length }), name, Buffer.from(text)]);
  const central = Buffer.concat([
    part(46, { 0: 0x02014b50, 20: text.length, 24: statedSize, 28: name.length }),
    name,
  ]);
  return Buffer.concat([
    local,
    central,
    part(22, { 0: 0x06054b50, 10: 1, 12: central.length, 16: local.length }),
  ]);
}

test('archives are known by their bytes, and capped', async () => {
  const { next, served } = await following(gzipSync('a.example.com\n'), { 'max-size': '1' });
  await next(zipOf('b.example.com\n'));
  const large = 'c.example.com\n'.repeat(100_000);
  for (const body of [large, gzipSync(large)]) expect((await next(body)).error).toContain('limit of 1 MiB');
  for (const body of [zipOf('c.example.com\n', 3), zipOf('c.example.com\n').subarray(0, 60)])
    expect((await next(body)).error).toContain('damaged or cut off');
  expect(await served()).toEqual(['b.example.com']);
});

test('a snapshot is renewed by a 304 without a write, and expires once it fails', async () => {
  const unchanged = (response, { headers }) =>
    response.writeHead(headers['if-none-match'] === '"1"' ? 304 : 200, { etag: '"1"' }).end('192.0.2.1\n');
  const { poll, next, clock, follow, listed, partner, blocked, health, site } = await following(unchanged, {
    format: 'list',
  });
  const answers = async () =>
    [await listed('feed', 'ip.txt'), await listed('all', 'ip.txt'), await blocked('all')].map((all) =>
      all.includes('192.0.2.1'),
    );
  const modified = new Set();
  for (let day = 5; day <= 60; day += 5) {
    clock.advance(5 * DAY);
    await poll();
    await follow();
    expect(await answers()).toEqual([true, true, true]);
    modified.add((await partner.objects('all', { 'match[type]': 'indicator' }))[0].modified);
  }
  expect(site.requests.at(-1).headers['if-none-match']).toBe('"1"');
  expect(await partner.objects('feed', { 'match[type]': 'indicator', 'match[version]': 'all' })).toHaveLength(
    1,
  );
  expect(modified.size).toBeLessThan(7);
  expect(await health()).toBe('stale');
  for (let day = 4; day <= 32; day += 4) {
    clock.advance(4 * DAY);
    await next('');
    await follow();
    expect([day, await answers()]).toEqual([day, Array(3).fill(day < 30)]);
  }
});

test('in a window absence means nothing, presence renews, and values end by age', async () => {
  const { next, clock, blocked } = await following('192.0.2.1\n192.0.2.2\n', { mode: 'window' });
  clock.advance(20 * DAY);
  expect(await next('192.0.2.2\n192.0.2.3\n')).toMatchObject({ added: 1, changed: 1, withdrawn: 0 });
  expect(await blocked('feed')).toHaveLength(3);
  clock.advance(20 * DAY);
  expect(await blocked('feed')).toEqual(['192.0.2.2', '192.0.2.3']);
});

test('a value stays while another source lists it; guards hold; nobody else writes to the collection', async () => {
  const { next, site, add, poll, follow, listed, partner, lookUp } = await following(
    '10.0.0.0/8\n192.0.2.1\n192.0.2.2\n',
  );
  site.pages['/other'] = '192.0.2.1\n';
  await add({ url: `${site.url}/other`, format: 'list' }, 'other');
  await poll('other');
  expect(await lookUp(['192.0.2.1'])).toMatchObject([{ standing: { contributors: 2 } }]);
  await next('10.0.0.0/8\n192.0.2.3\n');
  await follow();
  expect(await listed('all', 'ip.txt')).toEqual(['192.0.2.1', '192.0.2.3']);
  await expect(partner.post('feed', [indicator('a.example.com')])).rejects.toThrow('403');
});

test('an approval does not cover a further fall', async () => {
  const { next, context, site, served } = await following(hosts(100).join('\n'));
  await next(hosts(40).join('\n'));
  site.pages['/feed'] = hosts(2).join('\n');
  expect((await approveShrinkage(context, 'feed')).outcome).toBe('shrinkage-held');
  expect(await served()).toHaveLength(100);
});

test('any text is read or refused in words', () => {
  const vocabulary = vocabularyOf(loadMappings());
  const piece = fc.constantFrom(
    ...'a.example.com 192.0.2.1 value score high , ; " | # { } [ ] : - *. 0.0.0.0 \n \t'.split(' '),
    ' ',
  );
  const readAll = (text) => [...readFeed(text, vocabulary, settleLayout(text, vocabulary, {})).rows];
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 25 }), (pieces) => {
      try {
        for (const { values } of readAll(pieces.join('')))
          for (const { value } of values) expect(value).not.toContain('\n');
      } catch (error) {
        expect(error).toBeInstanceOf(FeedError);
      }
    }),
    { seed: 16, numRuns: 1000 },
  );
});
