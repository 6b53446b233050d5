import { expect, test } from 'vitest';
import { addCompany, setLimits } from '../../src/hub/admin/companies.js';
import { removeEnclave } from '../../src/hub/admin/enclaves.js';
import { addRedactionTerm } from '../../src/hub/admin/redaction.js';
import { addBridgeSecret } from '../../src/hub/admin/users.js';
import { OPERATIONS } from '../../src/hub/api/operations.js';
import { COMMON, furnish, requestsAbout, send, view } from './every-route.js';
import { scene } from './scene.js';

async function twoCompanies() {
  const { hub } = await scene();
  for (const company of ['North', 'South']) {
    addCompany(hub.db, company);
    // Looking would otherwise change the count that the quota call shows.
    setLimits(hub.db, company, { daily: null });
  }
  return {
    hub,
    north: () => furnish(hub, 'North', 'north', 1),
    south: () => furnish(hub, 'South', 'south', 3),
  };
}

test('the requests of these tests cover every route', () => {
  const { reads, writes } = requestsAbout({});
  expect(Object.keys({ ...reads, ...writes }).sort()).toEqual(OPERATIONS.map(({ route }) => route).sort());
});

test("no reply to a company, counts and scores included, depends on another's data", async () => {
  const { hub, ...companies } = await twoCompanies();
  const north = await companies.north();
  // It names no enclave, and asks about a value and a tracking id that only the other company will have.
  const guesses = { ...north, address: '198.51.100.3', report: 'south-ticket', idType: 'external' };
  const look = async () => [
    await view(north.user, { ...north, scope: undefined }),
    await view(north.user, { ...guesses, scope: undefined }),
  ];
  const before = await look();

  const south = await companies.south();
  await south.user.whitelist(COMMON, north.address);
  addRedactionTerm(hub.db, 'South', { term: 'Heron', category: 'project' });

  expect(await look()).toEqual(before);
  expect(Object.values(before[0]).filter(({ status }) => status !== 200)).toEqual([]);
});

test('a source moves processedAt only in enclaves whose readers can all read it', async () => {
  const { hub, user, main, other, clock, submit } = await scene();
  const [paid, open] = [hub.addEnclave('Paid'), hub.addEnclave('Open', { public: true })];
  const enclaves = [main, other, open];
  for (const enclave of [paid, open]) hub.grant(user, enclave);
  hub.addUser({ [other]: 'read', [main]: 'create', [paid]: 'create' });
  addBridgeSecret(hub.db);
  for (const enclave of enclaves) await submit(COMMON, { enclave });
  async function movedBy(change) {
    clock.advance(1000);
    change();
    const search = {
      enclaveGuids: enclaves,
      sortColumn: 'PROCESSED_AT',
      sortOrder: 'ASC',
      from: clock.now(),
    };
    return (await user.post('/2.0/indicators/search', search)).items.map(({ enclaveGuid }) => enclaveGuid);
  }
  const paidScore = (severity) => () => hub.score(COMMON, severity, { source: 'Paid', enclave: paid });

  for (const severity of [3, null, 2]) expect(await movedBy(paidScore(severity))).toEqual([main]);
  expect(await movedBy(() => removeEnclave(hub.db, paid, true))).toEqual([main]);
  expect(await movedBy(() => hub.score(COMMON, 1, { source: 'Free' }))).toEqual(enclaves);
  expect(await movedBy(() => removeEnclave(hub.db, 'Free', true))).toEqual(enclaves);
});

test("a company that knows all of another's ids can neither read nor change anything with them", async () => {
  const { hub, ...companies } = await twoCompanies();
  const [north, south] = [await companies.north(), await companies.south()];
  const before = await view(south.user, south);
  const ownPlaces = { enclave: north.enclave, spare: north.spare, scope: undefined, library: north.library };
  const mixes = [
    south,
    { ...south, report: south.ticket, idType: 'external' },
    { ...north, enclave: south.enclave, spare: south.spare },
    { ...south, ...ownPlaces },
    { ...south, ...ownPlaces, report: south.ticket, idType: 'external' },
  ];
  const secrets =
    /south (?:title|saw|note|sensor|source|library|enclave)|south(?:-safe)?\.example|south@|SOUTH/;

  for (const mix of mixes) {
    const { reads, writes } = requestsAbout(mix);
    for (const [route, request] of Object.entries({ ...reads, ...writes })) {
      const { status, body } = await send(north.user, route, request);
      expect(status, route).toBeLessThan(500);
      expect(JSON.stringify(body), route).not.toMatch(secrets);
      if (JSON.stringify(request).includes(south.report)) expect(status, route).toBe(403);
    }
  }

  await hub.settled();
  expect(await view(south.user, south)).toEqual(before);
  expect(JSON.stringify(before)).toMatch(secrets);
});

test('READ alone changes nothing in an enclave, through any route', async () => {
  const { hub, ...companies } = await twoCompanies();
  const south = await companies.south();
  const reader = hub.addUser({ [south.enclave]: 'read', [south.spare]: 'read' }, { company: 'North' });
  const before = await view(south.user, south);
  for (const [route, request] of Object.entries(requestsAbout(south).writes))
    await send(reader, route, request);
  await hub.settled();
  expect(await view(south.user, south)).toEqual(before);
  expect((await reader.get(`/1.3/reports/${south.report}`)).title).toBe('south title');
});

test('UPDATE without READ cannot bring a report into view by moving it', async () => {
  const { hub, main, other, submit } = await scene();
  const id = await submit('Private');
  const writer = hub.addUser({ [main]: 'create,update', [other]: 'read,create,update' });
  const appended = { guid: id, title: 'x', reportBody: 'x', enclaveIds: [other] };
  const replies = [
    await writer.call('POST', `/1.3/reports/move/${id}`, { query: { destEnclaveId: other } }),
    await writer.call('POST', `/1.3/reports/copy/${id}`, { query: { destEnclaveId: other } }),
    await writer.call('POST', '/1.3/reports/upsert', { query: { mode: 'APPEND' }, body: appended }),
    await writer.call('GET', `/1.3/reports/${id}`),
  ];
  expect(replies.map(({ status }) => status)).toEqual([403, 403, 403, 403]);
});

test('a withdrawn grant holds from the next request, on the same token and cursor', async () => {
  const { hub, main, user, submit } = await scene();
  await submit('192.0.2.1 192.0.2.2');
  const { responseMetadata } = await user.post('/2.0/indicators/search', { pageSize: 1 });
  hub.grant(user, main, '');
  expect((await user.post('/2.0/indicators/search', { cursor: responseMetadata.nextCursor })).items).toEqual(
    [],
  );
});
