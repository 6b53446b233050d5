import { describe, expect, it, vi } from 'vitest';
import { startCommunity } from './community.js';
import { domains, entryOf, indicator, lines, marked, observable, report, revise, stix } from './objects.js';
import { pushScene } from './rig.js';

describe('an id', () => {
  it('belongs to the account that first pushed it, and `manage` may version it', async () => {
    const rig = await pushScene();
    const member = indicator('a.example.com');
    const v1 = report([member]);
    await rig.push([v1, member]);
    const v2 = revise(v1, { name: 'Renamed' });
    const stranger = rig.account('stranger');
    const refused = await rig.post(
      [v2, revise(member, { pattern: "[url:value = 'http://b.example.com/']" })],
      stranger,
    );
    expect(refused.failure_count).toBe(2);
    expect(JSON.stringify(refused)).not.toContain('partner');
    expect(await rig.remove(v1.id, stranger)).toBe(403);

    await rig.push([v2], rig.account('manager', { manage: true }));
    expect(await rig.reports()).toMatchObject([{ title: 'Renamed', body: 'a.example.com' }]);
    expect((await rig.push([revise(v2)])).success_count).toBe(1);
  });

  it('of a large object does not make each small copy cost its size', async () => {
    const rig = await pushScene();
    const small = indicator('a.example.com');
    await rig.post([{ ...small, description: 'x'.repeat(100_000) }]);
    const parse = vi.spyOn(JSON, 'parse');
    const status = await rig.post(Array(20).fill(small));
    const large = parse.mock.calls.filter(([text]) => text.length > 100_000);
    parse.mockRestore();
    expect(status.failure_count).toBe(0);
    expect(large.length).toBeLessThan(3);
  });

  it('tells another account that its stricter marking was not applied', async () => {
    const rig = await pushScene();
    const bare = observable('a.example.com', marked('green'));
    await rig.push([bare]);
    const { successes } = await rig.push([{ ...bare, ...marked('red') }], rig.account('other'));
    expect(successes[0].message).toMatch(/stricter marking was not applied/);
  });

  it("tells a manager that the bridge's own indicator is re-marked through its report", async () => {
    const c = await startCommunity();
    await c.analyst.submit(c.alpha, { body: 'a.example.com', tags: ['tlp-green'] });
    await c.run(3);
    const manager = await c.bridge.account(['*:read,write,manage']);
    const own = (await manager.objects(c.alpha)).find(({ type }) => type === 'indicator');
    const { successes } = await manager.post(c.alpha, [{ ...own, ...marked('red') }]);
    expect(successes[0].message).toMatch(/not applied: .* the marking of its reports/);
  });

  it('of a common object keeps the stored copy, without an error', async () => {
    const rig = await pushScene();
    const common = [
      stix('identity', { name: 'Example CERT' }),
      stix('attack-pattern', {
        name: 'Phishing',
        external_references: [{ source_name: 'mitre-attack', external_id: 'T1566' }],
      }),
      indicator('a.example.com'),
      observable('b.example.com'),
    ];
    await rig.push(common);
    const copies = common.map((object) => ({ ...(object.modified ? revise(object) : object), x_score: 1 }));
    const other = rig.account('other');
    const calls = await rig.proxy.during(async () =>
      expect((await rig.push(copies, other)).success_count).toBe(4),
    );
    expect(calls).toEqual([]);
    expect(await rig.served()).toEqual(common);
  });
});

describe('what a pusher may not read', () => {
  const blind = [
    ['a TLP ceiling', { maxTlp: 'green' }],
    ['no read grant', { read: false }],
  ];

  it.each(blind)('is no member of its report (%s)', async (_, rights) => {
    const rig = await pushScene();
    const secret = indicator('secret.example.com', marked('amber'));
    await rig.push([secret]);
    const own = indicator('own.example.com', marked('clear'));
    await rig.push(
      [report([secret, own], { name: 'Blind', ...marked('clear') }), own],
      rig.account('blind', rights),
    );
    await rig.push([report([secret], { name: 'Allowed', ...marked('clear') })], rig.account('reader'));
    expect(await rig.reports()).toMatchObject([
      { title: 'Allowed', body: 'secret.example.com', tags: ['tlp-amber'] },
      { title: 'Blind', body: 'own.example.com', tags: ['tlp-clear'] },
      {},
    ]);
  });

  it.each(blind)('does not show in its status (%s)', async (_, rights) => {
    const rig = await pushScene();
    const secret = observable('secret.example.com', marked('red'));
    await rig.push([secret]);
    const [guess, fresh] = [
      { ...secret, ...marked('green') },
      observable('fresh.example.com', marked('green')),
    ];
    const pusher = rig.account('blind', rights);
    const first = await rig.post([guess, fresh], pusher);
    await rig.drain();
    for (const status of [first, await rig.status(first, pusher)]) {
      expect({ ...entryOf(status, guess), id: '' }).toEqual({ ...entryOf(status, fresh), id: '' });
    }
    expect(await rig.served()).toEqual([secret, fresh]);
  });

  it('cannot be versioned or deleted, even with `manage`', async () => {
    const rig = await pushScene();
    const v1 = report([indicator('x')], marked('green'));
    const v2 = revise(v1, marked('red'));
    await rig.push([v1, v2]);
    const manager = rig.account('manager', { manage: true, maxTlp: 'green' });
    expect((await rig.post([revise(v2, marked('clear'))], manager)).failure_count).toBe(1);
    expect(await rig.remove(v1.id, manager, v1.modified)).toBe(404);
    expect(await rig.remove(v1.id, manager)).toBe(404);
    expect(await rig.served()).toEqual([v2]);
  });
});

describe('DELETE', () => {
  async function pushed(settings) {
    const rig = await pushScene({ settings });
    const [a, b] = domains(2).map((domain) => indicator(domain));
    const v1 = report([a, b], { name: 'First' });
    const v2 = revise(v1, { name: 'Second' });
    await rig.push([a, b, v1, v2]);
    return { rig, a, b, v1, v2 };
  }

  it('leaves the enclave alone by default, even when the report is rewritten later', async () => {
    const { rig, a, b, v1, v2 } = await pushed({});
    expect(await rig.remove(a.id)).toBe(200);
    expect(await rig.remove(a.id)).toBe(404);
    await rig.push([revise(v2, { name: 'Third' })]);
    expect(await rig.remove(v1.id)).toBe(200);
    expect(await rig.proxy.during(() => rig.drain())).toEqual([]);
    expect(await rig.served()).toEqual([b]);
    expect(await rig.reports()).toMatchObject([{ title: 'Third', body: domains(2).join('\n') }]);
  });

  it('follows upstream where the collection opts in, and the object can come back', async () => {
    const { rig, a, b, v1, v2 } = await pushed({ deleteUpstream: true });
    await rig.remove(a.id);
    await rig.remove(v1.id, undefined, 'last');
    await rig.drain();
    expect(await rig.served()).toEqual([b, v1]);
    expect(await rig.reports()).toMatchObject([{ title: 'First', body: 'host1.example.com' }]);
    await rig.remove(v1.id);
    await rig.drain();
    expect(await rig.reports()).toEqual([]);
    await rig.push([v2]);
    expect(await rig.reports()).toMatchObject([{ title: 'Second', body: 'host1.example.com' }]);
  });

  it('of an unsent report loses no member that came just ahead of it', async () => {
    const rig = await pushScene();
    const member = indicator('a.example.com');
    const sent = report([member]);
    await rig.post([member]);
    await rig.post([sent]);
    await rig.remove(sent.id);
    await rig.drain();
    expect(await rig.text()).toBe('a.example.com');
  });

  it("cancels what has not been sent, and sends a deleted report's members alone", async () => {
    const rig = await pushScene();
    const [member, lone] = domains(2).map((domain) => indicator(domain));
    const sent = report([member]);
    const status = await rig.post([member, lone, sent]);
    await rig.remove(sent.id);
    await rig.remove(lone.id);
    await rig.drain();
    expect((await rig.reports()).map((upstream) => [upstream.title.slice(0, 10), lines(upstream)])).toEqual([
      ['Indicators', ['host0.example.com']],
    ]);
    expect(entryOf(await rig.status(status), sent).message).toMatch(/no upstream report holds it/);
  });
});
