import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listReports, showReport } from '../../src/operations/reports/browse.js';
import { addReport, editReport, removeReport, tagReport } from '../../src/operations/reports/file.js';
import { findAccount } from '../../src/store/accounts/accounts.js';
import { CORPUS } from '../extraction/corpus.js';
import { valuesScene } from '../values/rig.js';

const TEXT =
  'The loader calls evil[.]example[.]com and 203.0.113[.]7, then hxxps://files.example[.]net/a/b. CVE-2031-1234.';
const URL = 'https://files.example.net/a/b';

async function scene(settings?) {
  const rig = await valuesScene(settings);
  const { context } = rig.bridge;
  return {
    ...rig,
    context,
    add: (fields = {}, as = context) =>
      addReport(as, { collection: 'alpha', title: 'Loader', content: TEXT, ...fields }),
    upstream: () => rig.analyst.reports(rig.ids[0]),
    async operator(grant, maxTlp = 'red') {
      const { name } = await rig.bridge.account([grant], { maxTlp });
      const { id } = await findAccount(context.store.read, name);
      const [collection, rights] = grant.split(':');
      return {
        ...context,
        operator: { id, name, maxTlp, grants: [{ collection, rights: rights.split(',') }] },
      };
    },
  };
}

test('a report is filed, edited, tagged and removed, and the view and the enclave follow', async () => {
  const { add, context, settle, blocked, upstream, indicators } = await scene();
  const { id, outcome } = await add({ tags: ['Phishing'], severity: 'high', tlp: 'green' });
  expect(outcome).toBe('waiting');
  await settle();
  expect(await blocked('all')).toEqual(['203.0.113.7', 'evil.example.com', URL]);
  expect(await indicators('alpha')).toMatchObject(Array(3).fill({ confidence: 85 }));
  expect(await upstream()).toMatchObject([
    { title: 'Loader', tags: ['phishing', 'severity-high', 'tlp-green'] },
  ]);
  expect(await add({ tags: ['phishing'] })).toMatchObject({ id, outcome: 'unchanged' });

  expect(await editReport(context, { id, content: 'Only 203.0.113[.]7 and 203.0.113[.]8.' })).toMatchObject({
    revoked: expect.arrayContaining(['evil.example.com', URL]),
  });
  await tagReport(context, { id, add: ['severity-low', 'tlp:amber'], remove: ['phishing'] });
  await settle();
  expect(await blocked('all')).toEqual(['203.0.113.7', '203.0.113.8']);
  expect(await showReport(context, { id })).toMatchObject({
    ...{ tlp: 'amber', tags: ['severity-low'], origin: 'filed' },
    values: [{ confidence: 15 }, { confidence: 15 }],
  });
  expect(await upstream()).toMatchObject([
    { tags: ['severity-low', 'tlp-amber'], values: ['203.0.113.7', '203.0.113.8'] },
  ]);

  await add({ title: 'Another', content: '203.0.113.8' });
  await removeReport(context, { id });
  await settle();
  expect(await blocked('all')).toEqual(['203.0.113.8']);
  expect((await upstream()).flatMap(({ values }) => values)).toEqual(['203.0.113.8']);
  expect((await listReports(context)).reports).toMatchObject([{ title: 'Another' }]);
  expect((await add()).id).not.toBe(id);
});

test('a dry run says what is known, guarded or only context, and stores nothing', async () => {
  const { add, context, bridge } = await scene();
  await add({ content: 'evil.example.com' });
  await bridge.withdraw('evil.example.com');
  const { values, leftOut } = await add({ content: `${TEXT} It tests 8.8.8.8 from 10.0.0.5.`, dryRun: true });
  expect(values).toMatchObject([
    {
      type: 'DOMAIN',
      value: 'evil.example.com',
      known: true,
      suppressed: expect.stringContaining('withdrew'),
    },
    { type: 'IP4', known: false, guarded: null, context: null },
    { type: 'URL', value: URL },
    { value: 'files.example.net', context: expect.stringContaining('host of a URL') },
    { type: 'CVE' },
    { value: '8.8.8.8', guarded: expect.stringContaining('resolver') },
  ]);
  expect(leftOut).toMatchObject([{ value: '10.0.0.5' }]);
  expect((await listReports(context)).reports).toHaveLength(1);
});

test.each(['serve', 'republish'])(
  'what is excluded reaches neither a view nor the enclave (%s)',
  async (mode) => {
    const collections = mode === 'republish' ? { '*': { contributions: mode } } : {};
    const { add, context, settle, blocked, upstream } = await scene({ collections });
    await expect(add({ exclude: ['evil.exmaple.com'] })).rejects.toThrow('does not name');
    const { id } = await add({ title: 'On example.net', exclude: ['example[.]net'], excludeTypes: ['cve'] });
    await settle();
    expect(await blocked('all')).toEqual(['203.0.113.7', 'evil.example.com']);
    await editReport(context, { id, exclude: ['203.0.113.0/24'] });
    await settle();
    expect(await blocked('all')).toEqual(['evil.example.com']);
    expect(JSON.stringify(await upstream())).not.toMatch(/example\W+net|113|CVE/);
  },
);

test('a host that is only context can be made an indicator, and stays one', async () => {
  const { add, context, settle, blocked } = await scene();
  const { id } = await add({ include: ['files.example.net'] });
  await editReport(context, { id, content: `${TEXT} More.` });
  await settle();
  expect(await blocked('all')).toContain('files.example.net');
});

test("nothing of a mail's victim is filed, also when the mail comes as an attachment", async () => {
  const { add, settle, upstream } = await scene();
  const { text } = CORPUS.find(({ name }) => name === 'quoted-printable phishing mail');
  const forwarded = `From: lee@victim.example.org\nTo: soc@victim.example.org\nMIME-Version: 1.0\nContent-Type: message/rfc822\n\n${text}`;
  for (const mail of [text, forwarded.replace('step=3D2', 'to=3Dkim%40victim.example.org')]) {
    const { title, values, leftOut } = await add({ title: undefined, content: Buffer.from(mail) });
    expect(title).toBe('Overdue invoice');
    expect(values.map(({ value }) => value)).toEqual(
      expect.arrayContaining(['203.0.113.66', 'notice@billing-example.com', 'pay.secure-example.net']),
    );
    expect(leftOut.map(({ value }) => value)).toEqual(
      expect.arrayContaining(['kim@victim.example.org', '192.0.2.25']),
    );
  }
  await settle();
  expect(await upstream()).toHaveLength(2);
  expect(JSON.stringify(await upstream())).not.toMatch(/victim|192\.0\.2/);
});

test('an operator acts within their grants and ceiling, and owns what they file', async () => {
  const { add, context, operator, partner, run } = await scene();
  const [ana, ben, reader] = [
    await operator('alpha:read,write', 'amber'),
    await operator('alpha:read,write'),
    await operator('alpha:read'),
  ];
  await expect(add({}, reader)).rejects.toMatchObject({ kind: 'forbidden' });
  await expect(add({ collection: 'local' }, ana)).rejects.toThrow('No collection');
  await expect(add({ content: `TLP:RED\n${TEXT}` }, ana)).rejects.toThrow('above your ceiling');
  await expect(add({ collection: 'all' })).rejects.toThrow('is a view');
  const secret = await add({ content: 'TLP:RED\n203.0.113.7' });
  await expect(showReport(ana, secret)).rejects.toMatchObject({ kind: 'not-found' });
  const own = await add({}, ana);
  expect(own.values.filter(({ known }) => known)).toEqual([]);
  expect((await listReports(ana)).reports).toMatchObject([{ id: own.id }]);
  await expect(removeReport(ben, own)).rejects.toThrow('manage');
  await tagReport(ana, { id: own.id, add: ['mine'] });
  expect((await run('audit', 'export')).stdout).toMatch(
    new RegExp(`"report-added","account":"${ana.operator.name}"`),
  );

  await run('collection', 'set', 'local', '--review', 'all');
  const junior = await operator('local:read,write');
  expect(await add({ collection: 'local' }, junior)).toMatchObject({ outcome: 'held' });
  expect(await partner.objects('local', { 'match[type]': 'indicator' })).toEqual([]);
  await removeReport(context, own);
});

test('a report of the service is tagged and retitled there, and removed only where that is allowed', async () => {
  const { submit, settle, context, upstream, blocked, run } = await scene();
  await submit('Seen 203.0.113.9');
  await settle();
  const [{ id, origin }] = (await listReports(context, { search: '113.9' })).reports;
  expect(origin).toBe('service');
  await editReport(context, { id, title: 'Renamed', severity: 'high' });
  await settle();
  expect(await upstream()).toMatchObject([{ title: 'Renamed', tags: ['severity-high'] }]);
  await expect(removeReport(context, { id })).rejects.toThrow('--delete-upstream');
  await run('collection', 'set', 'alpha', '--delete-upstream');
  await settle();
  await removeReport(context, { id });
  await settle();
  await settle();
  expect([await upstream(), await blocked('all')]).toEqual([[], []]);
});

test('a report that intake refuses in part is not stored at all', async () => {
  const { add, hub, bridgeUser, ids, settle, partner } = await scene();
  hub.grant(bridgeUser, ids[0], 'read,create');
  await settle();
  await expect(add({ tlp: 'red' })).rejects.toThrow('UPDATE');
  expect(await partner.objects('alpha', { 'match[type]': 'vulnerability,indicator,report' })).toEqual([]);
});

const PDF = `%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 54>>stream
BT /F 12 Tf 20 700 Td (It calls 203.0.113[.]7) Tj ET
endstream endobj
trailer<</Root 1 0 R>>`;

test('the command reads a PDF and UTF-16, and names what it cannot read', async () => {
  const { run, folder } = await scene();
  const file = join(folder, 'report');
  const dryRun = (bytes) => {
    writeFileSync(file, bytes);
    return run('report', 'add', file, '--collection', 'local', '--dry-run', '--json');
  };
  for (const bytes of [PDF, Buffer.from('\ufeffIt calls 203.0.113[.]7\r\n', 'utf16le')])
    expect((await dryRun(bytes)).json().values).toMatchObject([{ type: 'IP4', value: '203.0.113.7' }]);
  expect(await dryRun('PK\x03\x04')).toMatchObject({ code: 2, stderr: expect.stringContaining('Word') });
});
