import { afterAll, beforeAll, expect, test } from 'vitest';
import { editReport } from '../../src/operations/reports/file.js';
import { communityScene } from './community.js';
import { signedIn } from './visitor.js';

let scene: Awaited<ReturnType<typeof communityScene>>;
let ana: Awaited<ReturnType<typeof signedIn>>;
beforeAll(async () => {
  scene = await communityScene();
  ana = await signedIn(scene.bridge.url, scene.ana);
});
afterAll(() => scene.close());

/** The ticks of a page, less those beside these values. */
const ticks = ({ markup }, ...without) =>
  [...markup.matchAll(/name="keep" value="(\w+)" data-row checked><code class="value">([^<]*)/g)].flatMap(
    ([, id, value]) => (without.includes(value.replace(/[[\]]/g, '')) ? [] : id),
  );
async function served(title) {
  const all = await scene.ana.objects('members');
  const report = all.find(({ name }) => name === title);
  const members = all.filter(({ id, revoked }) => report?.object_refs.includes(id) && !revoked);
  return { report, members, values: members.map(({ name }) => name).sort() };
}

test('a report is filed with the values that were ticked, edited, and removed', async () => {
  const typed = {
    title: 'Lure',
    collection: 'members',
    severity: 'high',
    tlp: 'clear',
    tags: 'phishing, Invoices',
    text: 'From 192.0.2[.]1 and 192.0.2.2,\r\nvia 8.8.8.8 and 198.51.100.7',
  };
  const shown = await ana.submit(await ana.get('/add-report'), '/add-report', typed);
  expect(shown.text).toMatch(/4 values to share.*8 \w+ Guarded.*\]7 \w+ Known/);
  expect((await served('Lure')).report).toBeUndefined();

  const filing = { ...typed, step: 'file', keep: ticks(shown, '8.8.8.8', '198.51.100.7') };
  const [page] = await Promise.all([1, 2].map(() => ana.submit(shown, '/add-report', filing)));
  expect(page.text).toContain('Lure');
  const { report, members, values } = await served('Lure');
  expect([values, members[0].confidence, report.labels]).toEqual([
    ['192.0.2.1', '192.0.2.2'],
    85,
    ['phishing', 'invoices', 'severity-high'],
  ]);
  expect(report.description).not.toContain('8.8.8.8');

  const path = `/collections/members/objects/${report.id}`;
  expect((await (await signedIn(scene.bridge.url, scene.bob)).get(`${path}/edit`)).status).toBe(403);
  const changes = {
    title: 'Lure',
    severity: 'low',
    tlp: 'green',
    tags: 'phishing',
    text: 'From 192.0.2.1 and 192.0.2.3',
  };
  const checked = await ana.submit(await ana.get(`${path}/edit`), `${path}/edit`, changes);
  expect(checked.text).toContain('revokes 1 value for good: 192[.]0[.]2[.]2');
  await ana.submit(checked, `${path}/edit`, { ...changes, step: 'file', keep: ticks(checked) });
  expect(await served('Lure')).toMatchObject({
    values: ['192.0.2.1', '192.0.2.3'],
    report: { labels: ['phishing', 'severity-low'] },
  });

  const stale = await ana.get(`${path}/edit`);
  await editReport(scene.bridge.context, { id: report.id, collection: 'members', tags: ['urgent'] });
  expect((await ana.submit(stale, `${path}/edit`, { text: 'My long text' })).text).toMatch(
    /Someone has changed.*My long text/,
  );

  const asked = await ana.submit(stale, `${path}/remove`);
  expect(asked.text).toContain('with its 2 values');
  await ana.submit(asked, `${path}/remove`);
  expect(await served('Lure')).toMatchObject({ values: [], report: { revoked: true } });
});

test('nothing is filed that was not shown ticked, and nothing ticked is dropped in silence', async () => {
  const typed = {
    title: 'Careful',
    collection: 'members',
    text: 'See bad.example.com and cdn.bad.example.com and 192.0.2.9',
  };
  const shown = await ana.submit(await ana.get('/add-report'), '/add-report', typed);
  const filing = { ...typed, step: 'file', keep: ticks(shown) };
  expect(
    (await ana.submit(shown, '/add-report', { ...filing, text: `${typed.text} 192.0.2.10` })).text,
  ).toContain('4 values to share');
  expect(
    (await ana.submit(shown, '/add-report', { ...filing, keep: ticks(shown, 'bad.example.com') })).text,
  ).toContain('1 more value had to be unticked');
  const refused = await ana.submit(shown, '/add-report', { ...filing, tlp: 'red' });
  expect([refused.status, refused.text.includes(typed.text)]).toEqual([403, true]);
  expect((await served('Careful')).report).toBeUndefined();
});
