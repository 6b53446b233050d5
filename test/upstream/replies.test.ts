import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { UpstreamError } from '../../src/service/client/error.js';
import { canned, failure } from './canned.js';

const window = { from: 0, to: 9000 };
const report = {
  id: 'r1',
  title: 'Lure',
  reportBody: 'text',
  created: 1000,
  updated: 2000,
  enclaveIds: ['e'],
};
const draft = { enclaveId: 'e', externalTrackingId: 't1', title: 'Lure', body: 'text' };
const serving = async (body) => (await canned(() => [200, body])).service;

describe('records', () => {
  test('a malformed record is reported with what can be read of it, and blocks no other', async () => {
    const items = [
      null,
      { ...report, id: 'r0', created: 'soon' },
      report,
      { ...report, id: 'r2', updated: 1e300 },
    ];
    const page = await (await serving({ items, hasNext: false })).listReports(window);
    expect(page.items.map(({ id }) => id)).toEqual(['r1']);
    expect(page.malformed).toMatchObject([
      { id: undefined },
      { id: 'r0', updated: 2000, reason: expect.stringContaining('created') },
      { id: 'r2', updated: undefined },
    ]);
  });

  test('a full report list has a next page whatever the service says', async () => {
    const service = await serving({ items: Array(25).fill(report), hasNext: false });
    expect((await service.listReports(window)).hasNext).toBe(true);
  });

  test.each(['externalId', 'externalTrackingId'])('the tracking id may be called %s', async (field) => {
    const service = await serving({
      ...report,
      [field]: 't1',
      externalUrl: null,
      timeBegan: '2026-01-01T01:00:00+01:00',
    });
    expect(await service.getReport('r1')).toMatchObject({
      externalTrackingId: 't1',
      timeBegan: Date.UTC(2026, 0),
    });
  });

  test('text that a database would refuse is mended, and a byte order mark is skipped', async () => {
    const service = await serving(`\uFEFF${JSON.stringify({ ...report, title: 'a\0b\ud800c😀' })}`);
    expect((await service.getReport('r1')).title).toBe('a\uFFFDb\uFFFDc😀');
  });

  test('a permission that is left out is not granted', async () => {
    const { items } = await (
      await serving([{ id: 'e', name: 'Ours', read: true, create: false }])
    ).enclaves();
    expect(items).toEqual([
      { id: 'e', name: 'Ours', type: 'OTHER', read: true, create: false, update: false },
    ]);
  });

  test('benign is a score, -1 and null are none, and 7 is malformed', async () => {
    const items = [0, -1, null, undefined, 7].map((severityLevel) => ({ value: 'a.example', severityLevel }));
    const page = await (await serving({ items })).summaries(['a.example'], 0);
    expect(page.items.map((item) => item.severityLevel)).toEqual([0, undefined, undefined, undefined]);
    expect(page.malformed).toMatchObject([{ id: 'a.example' }]);
  });

  test('in a 2.0 search, a time of 0 is not set and an empty cursor ends the pages', async () => {
    const item = {
      observable: { type: 'IP4', value: '192.0.2.1' },
      enclaveGuid: 'e',
      validFrom: 0,
      validUntil: 5,
    };
    const page = await (
      await serving({ items: [item], responseMetadata: { nextCursor: '' } })
    ).searchIndicators(window);
    expect(page.nextCursor).toBeUndefined();
    expect(page.items).toMatchObject([{ type: 'IP4', enclaveId: 'e', validFrom: undefined, validUntil: 5 }]);
  });

  test('one unreadable tag fails the call, since it might be a marking', async () => {
    const service = await serving([{ name: 'phishing' }, { name: null }]);
    expect(await failure(service.reportTags('r1'))).toMatchObject({ reason: 'bad-reply', kind: 'retryable' });
  });

  test.each([{}, { items: null }, [], '', '<html>Sign in</html>'])(
    '%j is not an empty listing',
    async (body) => {
      expect((await failure((await serving(body)).listReports(window))).reason).toBe('bad-reply');
    },
  );

  test("a report's values are never given in part", async () => {
    const service = await serving({ items: [], hasNext: true });
    expect((await failure(service.reportValues('r1'))).reason).toBe('bad-reply');
  });

  test.each(['abc-1', 'abc-1\n', '"abc-1"', '{"id":"abc-1"}'])('%j is a report id', async (body) => {
    expect(await (await serving(body)).upsertReport(draft)).toBe('abc-1');
  });

  test('any reply gives a result or an upstream error', async () => {
    let next = [];
    const { service } = await canned(() => next, { patient: false });
    const fields = [
      'id',
      'value',
      'type',
      'indicatorType',
      'updated',
      'tags',
      'observable',
      'message',
      'waitTime',
    ];
    const record = fc.dictionary(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 1 }));
    const body = fc.oneof(fc.string(), record, fc.array(record), fc.record({ items: fc.array(record) }));
    const calls = fc.constantFrom(
      () => service.listReports(window),
      () => service.metadata(['a']),
      () => service.summaries(['a'], 0),
      () => service.searchIndicators(window),
      () => service.reportValues('r1'),
      () => service.upsertReport(draft),
    );
    await fc.assert(
      fc.asyncProperty(
        fc.constantFrom(200, 200, 200, 400, 404, 429, 500),
        body,
        calls,
        async (status, sent, call) => {
          next = [status, sent];
          await call().catch((error) => expect(error).toBeInstanceOf(UpstreamError));
        },
      ),
      { seed: 1, numRuns: 200 },
    );
  });
});

describe('refusals', () => {
  test.each([
    [400, { error: 'Bad Request', message: 'Missing report body' }, 'refused', 'permanent'],
    [400, { error: 'Bad Request', message: 'Invalid tag: expired-token' }, 'refused', 'permanent'],
    [
      400,
      { error: 'invalid_request', error_description: 'Expired oauth2 access token' },
      'login',
      'retryable',
    ],
    [403, { status: 400, error: 'Bad Request' }, 'forbidden', 'permanent'],
    [403, '<html>Blocked by policy</html>', 'unavailable', 'retryable'],
    [404, { error: 'Not Found' }, 'not-found', 'permanent'],
    [404, '<html>No such site</html>', 'unavailable', 'retryable'],
    [302, '', 'unavailable', 'retryable'],
    [413, '', 'too-large', 'permanent'],
    [429, { waitTime: 3_600_000 }, 'rate-limited', 'retryable'],
    [500, {}, 'unavailable', 'unknown-outcome'],
    [200, '<!DOCTYPE html>Sign in', 'bad-reply', 'unknown-outcome'],
  ])('a write answered %i %j is %s and %s', async (status, body, reason, kind) => {
    const { service } = await canned(() => [status, body]);
    expect(await failure(service.updateReport('r1', draft))).toMatchObject({ reason, kind, status });
  });

  test("the message has the service's reason on one short line, without the token", async () => {
    const { service } = await canned(() => [
      400,
      { message: `Bad\r\ntitle for the-token ${'x'.repeat(9000)}` },
    ]);
    const { message } = await failure(service.upsertReport(draft));
    expect(message).toMatch(/^POST \/1.3\/reports\/upsert: HTTP 400: Bad title for \[hidden\] x+$/);
    expect(message.length).toBeLessThan(400);
  });

  test.each([400, 401, 403, 404])(
    'a token request answered %i is never held against the report',
    async (status) => {
      const token = () => [status, { message: 'Who is the-secret?' }];
      const error = await failure((await canned(() => [200, 'id'], { token })).service.upsertReport(draft));
      expect(error).toMatchObject({ kind: 'retryable', reason: status === 404 ? 'unavailable' : 'login' });
      expect(error.message).not.toContain('the-secret');
    },
  );

  test('Retry-After stands in for a missing waitTime', async () => {
    const { service } = await canned(() => [429, '', { 'retry-after': '120' }]);
    expect((await failure(service.enclaves())).waitMs).toBe(120_000);
  });
});
