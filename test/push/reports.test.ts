import { describe, expect, it } from 'vitest';
import { loadMappings } from '../../src/mapping/tables/load.js';
import {
  domains,
  entryOf,
  grouping,
  idsOf,
  indicator,
  lines,
  marked,
  observable,
  report,
  revise,
  stix,
  withPattern,
} from './objects.js';
import { pushScene } from './rig.js';

const UPSERT = 'POST /1.3/reports/upsert';
const upserts = (calls) => calls.filter(({ route }) => route === UPSERT);

describe('a report', () => {
  it('is pending until the service has its text, values and tags', async () => {
    const rig = await pushScene();
    const [a, b] = domains(2).map((domain) => indicator(domain));
    const malware = stix('malware', { name: 'Sample', is_family: true });
    const sent = report([a, b, malware], {
      description: 'Seen in mail.',
      labels: ['Phishing'],
      ...marked('green'),
    });

    const first = await rig.post([sent, a, b, malware]);
    expect(first).toMatchObject({ status: 'pending', total_count: 4, pending_count: 3, success_count: 1 });
    expect(entryOf(first, malware).message).toMatch(/no equivalent/);
    expect(await rig.served()).toEqual([a, b, malware, sent]);

    await rig.drain();
    const [upstream, ...others] = await rig.reports();
    expect(others).toEqual([]);
    expect(upstream).toMatchObject({
      title: 'Phishing wave',
      body: 'Seen in mail.\n\nhost0.example.com\nhost1.example.com',
      tags: ['phishing', 'tlp-green'],
      timeBegan: Date.parse(sent.published),
      externalTrackingId: expect.stringMatching(/^[a-z0-9]+$/),
    });
    expect(upserts(rig.proxy.calls).map(({ query }) => query)).toEqual([
      { idType: 'external', mode: 'OVERRIDE' },
    ]);
    const last = await rig.status(first);
    expect(last).toMatchObject({ status: 'complete', success_count: 4, pending_count: 0 });
    for (const object of [sent, a, b]) expect(entryOf(last, object).message).toContain(upstream.id);
  });

  it('costs nothing when repeated, and the repeat is pending while the original is', async () => {
    const rig = await pushScene();
    const [member, lone] = [indicator('a.example.com'), observable('b.example.com')];
    const objects = [member, lone, report([member], { labels: ['one'] })];
    await rig.post(objects);
    const early = await rig.post(objects);
    expect(early.pending_count).toBe(3);
    await rig.drain();
    expect((await rig.status(early)).success_count).toBe(3);

    const reordered = objects.map((object) => Object.fromEntries(Object.entries(object).reverse()));
    const before = await rig.manifest();
    const calls = await rig.proxy.during(async () => {
      expect(await rig.post([...reordered, member])).toMatchObject({ status: 'complete', success_count: 4 });
      await rig.drain();
    });
    expect(calls).toEqual([]);
    expect(await rig.manifest()).toEqual(before);
  });

  it.each([
    ['before it', (container, members) => [...members, container]],
    ['after it', (container, members) => [container, ...members]],
  ])('takes members that come %s, one a request, in one write', async (_, order) => {
    const rig = await pushScene();
    const members = domains(5).map((domain) => indicator(domain));
    const statuses = [];
    for (const object of order(grouping(members), members)) statuses.push(await rig.post([object]));
    await rig.drain();

    const [upstream] = await rig.reports();
    expect(lines(upstream)).toEqual(domains(5));
    expect(upserts(rig.proxy.calls)).toHaveLength(1);
    for (const status of statuses)
      expect((await rig.status(status)).successes[0].message).toContain(upstream.id);
  });

  it('follows late members, new versions, dropped labels and revocations', async () => {
    const rig = await pushScene();
    const [a, b, c] = domains(3).map((domain) => indicator(domain));
    const only = async () => (await rig.reports()).find(({ title }) => !title.startsWith('Indicators'));
    const v1 = report([a, b, c], { labels: ['old', 'kept'], ...marked('amber') });
    await rig.push([a]);
    await rig.push([v1, b]);
    await rig.push([c]);
    expect(lines(await only())).toEqual(domains(3));

    const v2 = revise(v1, { object_refs: idsOf([b, c]), labels: ['kept', 'new'], ...marked('green') });
    await rig.push([v2]);
    expect(await only()).toMatchObject({ tags: ['kept', 'new', 'tlp-green'] });
    expect(await rig.text()).not.toContain('host0.');

    const revocation = await rig.push([revise(b, { revoked: true })]);
    expect(revocation.successes[0].message).toMatch(/^Withdrawn from upstream report/);
    expect(lines(await only())).toEqual(['host2.example.com']);

    const v3 = revise(v2, { revoked: true, ...marked('clear') });
    await rig.push([v3]);
    expect(await rig.text()).not.toContain('example.com');
    expect((await only()).tags).toContain('tlp-green');
    expect((await rig.post([revise(v3, { revoked: false })])).failures[0].message).toMatch(/final/);
  });

  it('stays at its newest version when an older one comes late', async () => {
    const rig = await pushScene();
    const v1 = report([indicator('x')], { name: 'First' });
    const v2 = revise(v1, { name: 'Second' });
    await rig.push([v2]);
    expect((await rig.push([v1])).successes[0].message).toMatch(/earlier version/);
    expect((await rig.reports()).map(({ title }) => title)).toEqual(['Second']);
    expect(await rig.served()).toEqual([v2]);
    expect((await rig.post([{ ...v2, name: 'Third' }])).failures[0].message).toMatch(/^modified:/);
  });

  it('is the same upstream report as the grouping that had its UUID', async () => {
    const rig = await pushScene();
    const member = indicator('a.example.com');
    const event = grouping([member]);
    await rig.push([event, member]);
    await rig.push([report([member], { id: event.id.replace('grouping', 'report'), name: 'Published' })]);
    await rig.push([event]);
    expect(await rig.reports()).toMatchObject([{ title: 'Published', body: 'a.example.com' }]);
  });

  it('that lists other reports leaves each its own values', async () => {
    const rig = await pushScene();
    const member = indicator('a.example.com');
    const inner = report([member], { name: 'Inner', ...marked('red') });
    await rig.push([report([inner], { name: 'Outer' }), inner, member]);
    expect(await rig.reports()).toMatchObject([
      { title: 'Inner', body: 'a.example.com', tags: ['tlp-red'] },
      { title: 'Outer', body: 'Outer', tags: ['tlp-red'] },
    ]);
  });

  const ownId = stix('marking-definition', {
    modified: undefined,
    definition_type: 'statement',
    definition: { statement: 'TLP:AMBER' },
  });
  it.each([
    ['TLP 2.0', marked('amber+strict', '2.0'), 'tlp-amber-strict'],
    [
      'granular',
      { granular_markings: [{ marking_ref: marked('red').object_marking_refs[0], selectors: ['pattern'] }] },
      'tlp-red',
    ],
    ['label-only', { labels: ['tlp:amber'] }, 'tlp-amber'],
    ["platform's own", { object_marking_refs: [ownId.id] }, 'tlp-amber'],
    ['unknown', { object_marking_refs: [stix('marking-definition').id] }, 'tlp-red'],
  ])('takes a stricter %s marking from a member', async (_, marking, tag) => {
    const rig = await pushScene();
    const member = indicator('a.example.com', marking);
    await rig.post([ownId]);
    await rig.push([member, report([member], marked('green'))]);
    expect(await rig.reports()).toMatchObject([{ tags: [tag] }]);
  });

  it("is marked by a label that the operator's table gives a level", async () => {
    const { tlp, ...rest } = loadMappings();
    const tags = { ...tlp.tags, red: [...tlp.tags.red, 'eyes-only'] };
    const rig = await pushScene({ mappings: { ...rest, tlp: { ...tlp, tags } } });
    const member = indicator('a.example.com');
    await rig.push([member, report([member], { labels: ['Eyes-Only'] })]);
    expect(await rig.reports()).toMatchObject([{ tags: ['tlp-red'] }]);
  });

  it('gets a stricter tag before the text that needs it', async () => {
    const rig = await pushScene();
    const secret = indicator('a.example.com', marked('red'));
    await rig.push([report([secret], marked('green'))]);
    const calls = await rig.proxy.during(() => rig.push([secret]));
    expect(
      calls
        .filter(({ writes }) => writes)
        .map(({ query, body }) => query.name ?? body.reportBody ?? body.removedTags),
    ).toEqual(['tlp-red', 'a.example.com', [{ name: 'tlp-green' }]]);
  });
});

describe('splitting', () => {
  it('numbers the parts past 2,000 values, and rewrites only the part that changes', async () => {
    const rig = await pushScene();
    const members = domains(2100).map((domain) => indicator(domain));
    const status = await rig.push([report(members, { labels: ['big'] }), ...members]);
    const parts = await rig.reports();
    expect(parts.map(({ title, tags }) => [title, tags])).toEqual([
      ['Phishing wave (part 1)', ['big']],
      ['Phishing wave (part 2)', ['big']],
    ]);
    expect(parts.flatMap(lines)).toEqual(domains(2100));
    expect(entryOf(status, members[2050]).message).toBe(`Went into upstream report ${parts[1].id}.`);

    const calls = await rig.proxy.during(() => rig.push([revise(members[7], { revoked: true })]));
    expect(upserts(calls).map(({ body }) => body.title)).toEqual(['Phishing wave (part 1)']);
  });

  it('splits values and text as far as a 413 demands', async () => {
    const rig = await pushScene();
    const tooLarge = ({ route, body }) => route === UPSERT && body.reportBody.length > 1500;
    rig.proxy.inject({ kind: 'reply', status: 413 }, { match: tooLarge, times: 1000 });
    const members = domains(300).map((domain) => indicator(domain));
    const words = domains(200, 'text');
    const status = await rig.push([report(members, { description: words.join(' ') }), ...members]);
    expect(status.success_count).toBe(301);
    const found = (await rig.reports()).flatMap(({ body }) => body.split(/\s+/));
    expect(found.sort()).toEqual([...words, ...domains(300)].sort());
    expect(upserts(rig.proxy.calls).length).toBeLessThan(40);
  });
});

describe('values in no report', () => {
  it('cost a few writes for 1,000 one-object requests', async () => {
    const rig = await pushScene();
    for (const domain of domains(1000)) {
      await rig.post([indicator(domain, marked('green'))]);
      rig.clock.advance(100);
      await rig.deliver();
    }
    await rig.drain();
    expect(rig.proxy.calls.filter(({ writes }) => writes).length).toBeLessThanOrEqual(10);
    expect((await rig.reports()).flatMap(lines).sort()).toEqual(domains(1000).sort());
  });

  it('are batched by account and marking, and follow their new versions', async () => {
    const rig = await pushScene();
    const [green, red, plain] = [marked('green'), marked('red'), {}].map((fields, n) =>
      indicator(`v${n}.example.com`, fields),
    );
    await rig.post([indicator('other.example.com', marked('green'))], rig.account('other'));
    await rig.push([green, red, plain]);
    const batches = async () =>
      (await rig.reports()).map(({ body, tags }) => `${body} ${tags}`.trim()).sort();
    expect(await batches()).toEqual([
      'other.example.com tlp-green',
      'v0.example.com tlp-green',
      'v1.example.com tlp-red',
      'v2.example.com',
    ]);

    expect(await rig.proxy.during(() => rig.push([revise(plain, { confidence: 90 })]))).toEqual([]);
    await rig.push([revise(green, marked('amber')), revise(red, { indicator_types: ['benign'] })]);
    expect((await batches()).filter((batch) => batch.startsWith('v'))).toEqual([
      'v0.example.com tlp-amber',
      'v2.example.com',
    ]);
  });

  it('leave a pattern only where they mean something alone', async () => {
    const rig = await pushScene();
    const hash = 'a1'.repeat(32);
    const negated = withPattern("[domain-name:value != 'good.example.com']");
    const status = await rig.push([
      withPattern(`[file:name='svchost.exe' AND file:hashes.sha256='${hash}']`),
      withPattern(
        "[network-traffic:dst_ref.type = 'ipv4-addr' AND network-traffic:dst_ref.value = '203.0.113.0/24']",
      ),
      withPattern("[network-traffic:dst_ref.value = '198.51.100.0/24' AND network-traffic:dst_port = 22]"),
      negated,
      withPattern('rule r { condition: true }', { pattern_type: 'yara' }),
    ]);
    expect((await rig.reports()).flatMap(lines)).toEqual([hash, '203.0.113.0/24']);
    expect(entryOf(status, negated).message).toMatch(/no value that means something alone/);
  });
});

it('notes a version from the future, and keeps odd text as it is', async () => {
  const rig = await pushScene();
  const odd = 'a\0b \ud800 \u2028 "\\';
  const member = indicator('a.example.com', { modified: '2099-01-01T00:00:00.000Z' });
  const objects = [member, report([member], { name: odd, description: odd, labels: [odd] })];
  const status = await rig.push([...objects, { type: odd, id: odd }]);
  expect(status).toMatchObject({ success_count: 2, failures: [{ id: odd }] });
  expect(entryOf(status, member).message).toMatch(/dated in the future/);
  expect(await rig.served()).toEqual(objects);
  expect((await rig.reports())[0].values).toEqual(['a.example.com']);
});

it('fails each broken object alone, and lifts STIX 2.0', async () => {
  const rig = await pushScene();
  const broken = withPattern("[domain-name:value = 'a");
  const old = indicator('old.example.com', {
    spec_version: undefined,
    pattern_type: undefined,
    labels: ['malicious-activity'],
  });
  const status = await rig.push([broken, 7, { type: 'indicator' }, old]);
  expect(status).toMatchObject({ status: 'complete', total_count: 4, failure_count: 3, success_count: 1 });
  expect(status.failures.map(({ id }) => id)).toEqual([broken.id, 'objects[1]', 'objects[2]']);
  expect(entryOf(status, broken)).toMatchObject({
    version: broken.modified,
    message: expect.stringMatching(/^pattern/),
  });
  expect(await rig.served()).toMatchObject([{ id: old.id, spec_version: '2.1', pattern_type: 'stix' }]);
  expect(await rig.text()).toBe('old.example.com');
});
