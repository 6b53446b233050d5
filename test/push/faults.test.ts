import { describe, expect, it } from 'vitest';
import { DAY, HOUR } from '../../src/clock/duration.js';
import { dropFailures, listFailures, retryFailures } from '../../src/store/outbox/failures.js';
import {
  failedEntries,
  listWaiting,
  recentStatuses,
  summariseOutbox,
} from '../../src/store/outbox/overview.js';
import { prunePushes } from '../../src/store/outbox/retention.js';
import { domains, entryOf, indicator, lines, marked, report, revise } from './objects.js';
import { pushScene } from './rig.js';

const refusal = (status, message) => ({ kind: 'reply', status, body: { status, message } });
const always = (match) => ({ match, times: Number.POSITIVE_INFINITY });

function pair(fields = {}) {
  const member = indicator('a.example.com');
  return [report([member], fields), member];
}

describe('a passing fault', () => {
  it('keeps a push pending through an outage, at a bounded rate of calls', async () => {
    const rig = await pushScene();
    await rig.push([indicator('warm.example.com')]);
    const end = rig.proxy.outage('server-error');
    const status = await rig.post(domains(20).map((domain) => report([indicator(domain)])));
    const calls = await rig.proxy.during(() => rig.drain(HOUR / 4));
    expect(calls.length).toBeLessThan(120);
    expect((await rig.status(status)).pending_count).toBe(20);
    expect(await summariseOutbox(rig.store.read)).toMatchObject({ depth: 20, failures: 0 });
    expect((await listWaiting(rig.store.read, { limit: 1 }))[0]).toMatchObject({
      account: 'partner',
      lastError: expect.stringContaining('503'),
    });

    end();
    await rig.drain();
    expect((await rig.status(status)).success_count).toBe(20);
    expect(await rig.reports()).toHaveLength(21);
  });

  it('waits out a spent quota without calling', async () => {
    const rig = await pushScene();
    rig.proxy.inject({ kind: 'rate-limit', waitMs: 5 * HOUR }, { match: 'upsert' });
    const status = await rig.post(pair());
    expect(await rig.proxy.during(() => rig.drain(4 * HOUR))).toHaveLength(1);
    await rig.drain();
    expect((await rig.status(status)).success_count).toBe(2);
  });

  it('waits out the 404 of a report that was just submitted', async () => {
    const rig = await pushScene();
    await rig.push(pair({ name: 'Earlier', labels: ['x'] }));
    rig.proxy.inject('not-found', { match: 'tags', times: 8 });
    expect((await rig.push(pair({ labels: ['late'], ...marked('red') }))).success_count).toBe(2);
    expect(await rig.reports()).toMatchObject([{}, { tags: ['late', 'tlp-red'] }]);
  });

  it.each(['drop', 'error-after', 'cut'])('writes once when the reply is lost (%s)', async (fault) => {
    const rig = await pushScene();
    rig.proxy.inject(fault, { match: 'upsert' });
    expect((await rig.push(pair({ labels: ['x'] }))).success_count).toBe(2);
    expect(await rig.reports()).toMatchObject([{ tags: ['x'] }]);
    expect(rig.proxy.calls.filter(({ route }) => route.endsWith('upsert'))).toHaveLength(1);
  });

  it('mends a report that an unanswered request overwrites late', async () => {
    const rig = await pushScene();
    const [v1, member] = pair({ name: 'First' });
    await rig.post([v1, member]);
    rig.proxy.inject('reset', { match: 'upsert' });
    await rig.deliver();
    const { title, reportBody: body, externalTrackingId, enclaveIds } = rig.proxy.calls.at(-1).body;
    const status = await rig.post([revise(v1, { name: 'Second' })]);
    await rig.drain(10_000);
    expect((await rig.status(status)).status).toBe('complete');

    await rig.analyst.upsertReport({ title, body, externalTrackingId, enclaveId: enclaveIds[0] });
    await rig.drain();
    expect(await rig.reports()).toMatchObject([{ title: 'Second' }]);
  });

  it('is not held up by a clock that steps back', async () => {
    const rig = await pushScene();
    const status = await rig.post([indicator('a.example.com')]);
    rig.clock.advance(-DAY);
    await rig.deliver();
    expect((await rig.status(status)).status).toBe('complete');
  });
});

it('sends a version that arrives while the one before is on its way', async () => {
  const rig = await pushScene();
  const [v1, member] = pair({ labels: ['x'] });
  let second: { id: string };
  async function change(reply) {
    second = await rig.post([revise(v1, { name: 'Second' })]);
    return reply;
  }
  rig.proxy.inject({ kind: 'rewrite', change }, { match: 'tags' });
  await rig.push([v1, member]);
  expect(await rig.reports()).toMatchObject([{ title: 'Second' }]);
  expect((await rig.status(second)).success_count).toBe(1);
});

it('serves accounts in turn', async () => {
  const rig = await pushScene();
  await rig.post(domains(30).map((name) => report([indicator(name)], { name: 'Bulk' })));
  rig.clock.advance(1);
  await rig.post([report([indicator('x')], { name: 'Urgent' })], rig.account('other'));
  rig.clock.advance(5000);
  await rig.drain();
  expect(rig.proxy.calls.findIndex(({ body }) => body?.title === 'Urgent')).toBeLessThan(2);
});

describe('a refusal', () => {
  it('fails that version, leaves the last good one, and keeps it to retry', async () => {
    const rig = await pushScene();
    const [v1, member] = pair({ name: 'Good' });
    await rig.push([v1, member]);
    const added = indicator('b.example.com');
    const v2 = revise(v1, { name: 'Bad', object_refs: [member.id, added.id] });
    const end = rig.proxy.inject(
      refusal(400, 'No such titles'),
      always(({ body }) => body?.title === 'Bad'),
    );
    const status = await rig.push([v2, added]);

    expect(entryOf(status, v2)).toMatchObject({
      outcome: 'failures',
      message: expect.stringContaining('No such titles'),
    });
    expect(entryOf(status, added).outcome).toBe('successes');
    expect(await rig.served()).toEqual([member, added, v1]);
    expect(await rig.text()).toContain('b.example.com');
    const [failure, ...others] = await listFailures(rig.store.read);
    expect(others).toEqual([]);
    expect(failure).toMatchObject({ account: 'partner', objectIds: [v2.id] });
    expect(await failedEntries(rig.store.read, status.id, 10)).toEqual(status.failures);

    end();
    expect(await rig.store.write((tx) => retryFailures(tx, [failure.id, 999]))).toEqual([failure.id]);
    await rig.drain();
    expect(await rig.served()).toContainEqual(v2);
    expect((await rig.reports())[0].title).toBe('Bad');
    expect(await listFailures(rig.store.read)).toEqual([]);
    expect(await rig.status(status)).toEqual(status);
  });

  it('of a report loses no member that came just ahead of it', async () => {
    const rig = await pushScene();
    rig.proxy.inject(
      refusal(400, 'No such titles'),
      always(({ body }) => body?.title === 'Bad'),
    );
    const [sent, member] = pair({ name: 'Bad', ...marked('red') });
    const status = await rig.post([member]);
    await rig.push([sent]);
    const [batch, ...others] = await rig.reports();
    expect(others).toEqual([]);
    expect(batch).toMatchObject({ body: 'a.example.com', tags: ['tlp-red'] });
    expect(entryOf(await rig.status(status), member).message).toContain(batch.id);
  });

  it('fails a batch and its repeats, and lists it once however often it is sent', async () => {
    const rig = await pushScene();
    rig.proxy.inject(refusal(403, 'Not allowed'), always('upsert'));
    const objects = domains(3).map((domain) => indicator(domain));
    await rig.post(objects);
    expect((await rig.push(objects)).failure_count).toBe(3);
    expect((await rig.push(objects)).failure_count).toBe(3);
    expect(await rig.served()).toEqual([]);
    const failures = await listFailures(rig.store.read);
    expect(failures).toHaveLength(1);
    await rig.store.write((tx) => dropFailures(tx, [failures[0].id]));
    expect(await summariseOutbox(rig.store.read)).toEqual({ depth: 0, oldestQueuedAt: null, failures: 0 });
  });

  it('of a label is a warning', async () => {
    const rig = await pushScene();
    rig.proxy.inject(
      refusal(400, 'Bad tag'),
      always(({ query }) => query.name === 'odd'),
    );
    const [sent, member] = pair({ labels: ['odd', 'fine', 'x'.repeat(91)] });
    const { message } = entryOf(await rig.push([sent, member]), sent);
    expect(message).toMatch(/^Delivered.*more than 90 characters.*refused the label "odd"/);
    expect(await rig.reports()).toMatchObject([{ tags: ['fine'] }]);
  });

  it.each([false, true])(
    'of the TLP tag leaves no unmarked text upstream (no deletion: %s)',
    async (documentedOnly) => {
      const rig = await pushScene({ variant: { documentedOnly, missingRoute: 405 } });
      rig.proxy.inject(refusal(403, 'No tags'), always('tags'));
      const status = await rig.push(pair({ description: 'Secret', ...marked('red') }));
      expect(status.failure_count).toBe(2);
      expect(await rig.text()).not.toMatch(/Secret|example/);
    },
  );

  it('of a revocation leaves the revocation served, and can be retried', async () => {
    const rig = await pushScene();
    const lone = indicator('a.example.com');
    await rig.push([lone]);
    rig.proxy.inject(refusal(403, 'Not allowed'), { match: 'upsert' });
    expect((await rig.push([revise(lone, { revoked: true })])).failure_count).toBe(1);
    expect(await rig.served()).toMatchObject([{ revoked: true }]);
    const [{ id }] = await listFailures(rig.store.read);
    await rig.store.write((tx) => retryFailures(tx, [id]));
    await rig.drain();
    expect(await rig.text()).not.toContain('a.example.com');
  });
});

describe("an analyst's change", () => {
  it('is never overwritten, and new members go on alone', async () => {
    const rig = await pushScene();
    const [v1, member] = pair(marked('red'));
    await rig.push([v1, member]);
    const [upstream] = await rig.reports();
    await rig.analyst.updateReport(upstream.id, { ...upstream, body: 'Checked.', enclaveId: rig.enclaveId });

    const added = indicator('b.example.com');
    const v2 = revise(v1, { object_refs: [member.id, added.id], ...marked('green') });
    const status = await rig.push([v2, added]);
    expect(entryOf(status, v2)).toMatchObject({
      outcome: 'successes',
      message: expect.stringMatching(/analyst has edited/),
    });
    expect(await rig.served()).toContainEqual(v2);
    const [batch, edited] = await rig.reports();
    expect(edited.body).toBe('Checked.');
    expect(edited.tags).toContain('tlp-red');
    expect(lines(batch)).toEqual(['b.example.com']);
    expect(entryOf(status, added).message).toContain(batch.id);
  });

  it.each([
    ['a marked report', marked('red'), {}, ['tlp-red']],
    ['an unmarked one', {}, {}, []],
    ['an unmarked one with new text', {}, { name: 'Renamed' }, []],
  ])('is not given a looser marking (%s)', async (_, marking, changes, tags) => {
    const rig = await pushScene();
    const [v1, member] = pair(marking);
    await rig.push([v1, member]);
    const [upstream] = await rig.reports();
    await rig.analyst.updateReport(upstream.id, { ...upstream, body: 'Ours.', enclaveId: rig.enclaveId });
    const status = await rig.push([revise(v1, { ...changes, ...marked('clear') })]);
    expect(await rig.reports()).toMatchObject([{ body: 'Ours.', tags }]);
    expect(status.successes[0].message).toMatch(/analyst has edited/);
  });

  it('to every report that lists a new member does not lose it', async () => {
    const rig = await pushScene();
    const [member, added] = domains(2).map((domain) => indicator(domain));
    await rig.push([member, report([member, added]), report([member, added])]);
    for (const upstream of await rig.reports())
      await rig.analyst.updateReport(upstream.id, { ...upstream, body: 'Ours.', enclaveId: rig.enclaveId });
    const status = await rig.push([added]);
    const [batch] = await rig.reports();
    expect(lines(batch)).toEqual(['host1.example.com']);
    expect(entryOf(status, added).message).toContain(batch.id);
  });

  it('is not undone when it was a deletion', async () => {
    const rig = await pushScene();
    const objects = domains(2).map((domain) => indicator(domain));
    await rig.push(objects);
    await rig.analyst.deleteReport((await rig.reports())[0].id);
    rig.clock.advance(HOUR);
    const status = await rig.push([revise(objects[0], { revoked: true })]);
    expect(status.successes[0].message).toMatch(/deleted or moved/);
    expect(await rig.reports()).toEqual([]);
  });
});

it('without UPDATE, fails at intake what would need it and delivers the rest', async () => {
  const rig = await pushScene({ rights: 'read,create' });
  const [early, late] = domains(2).map((domain) => indicator(domain));
  const v1 = report([early, late], { labels: ['x'] });
  expect(entryOf(await rig.push([v1, early]), v1).message).toMatch(/^Delivered.*no tags/);

  const refused = await rig.post([
    revise(v1),
    indicator('b.example.com', marked('red')),
    report([early], marked('green')),
  ]);
  expect(refused.failures.map(({ message }) => /UPDATE/.test(message))).toEqual([true, true, true]);
  expect((await rig.push([late, revise(early, { revoked: true })])).success_count).toBe(2);
  expect((await rig.reports()).flatMap(lines).sort()).toEqual(domains(2));
  expect(rig.proxy.calls.filter(({ status }) => status !== 200)).toEqual([]);
});

it('keeps a status for its poster alone, for a day after it completes', async () => {
  const rig = await pushScene();
  const prune = () =>
    rig.store.write((tx) => prunePushes(tx, { before: rig.clock.now(), now: rig.clock.now(), limit: 100 }));
  const objects = pair();
  const status = await rig.post(objects);
  expect(await rig.status(status, rig.account('other', { manage: true }))).toBeUndefined();
  rig.clock.advance(3 * DAY);
  await prune();
  await rig.drain();
  rig.clock.advance(DAY - HOUR);
  await prune();
  expect(await recentStatuses(rig.store.read, { limit: 5 })).toMatchObject([
    { id: status.id, success: 2, pending: 0 },
  ]);
  rig.clock.advance(2 * HOUR);
  await prune();
  expect(await rig.status(status)).toBeUndefined();

  await rig.push([revise(objects[0], { name: 'Later' })]);
  expect(await rig.reports()).toMatchObject([{ title: 'Later', body: 'a.example.com' }]);
});
