import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { resolveSettings } from '../../src/config/resolve.js';
import { updateEnclave } from '../../src/hub/admin/enclaves.js';
import { addRedactionTerm } from '../../src/hub/admin/redaction.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { appendVersions } from '../../src/store/ledger/append.js';
import { findVersions } from '../../src/store/ledger/lookup.js';
import { removeVersions } from '../../src/store/ledger/remove.js';
import { scratchFolder } from '../support/scratch.js';
import { pullScene, RECONCILED, tlpOf } from './rig.js';

const [A, B] = ['203.0.113.7', '203.0.113.8'];

/** The `collections` setting, from YAML as an operator writes it. */
const configured = (yaml) =>
  resolveSettings({ flags: {}, variables: { BRIDGE_COLLECTIONS: yaml } }).collections;
const withCollections = (yaml) => pullScene({ settings: { collections: configured(yaml), backfill: DAY } });

async function reconfigure(rig, yaml) {
  await rig.restart({ collections: configured(yaml) });
  expect(await rig.proxy.during(() => rig.bridge.duties.publish.run())).toEqual([]);
}

test('only exposed enclaves are read, and one that is exposed later is backfilled', async () => {
  const rig = await withCollections(`
    "*": { expose: false }
    Alpha: { expose: true, title: Incidents, alias: incidents, description: Ours }`);
  const beta = rig.addEnclave('Beta');
  await rig.submit(A);
  const hidden = await rig.submit(B, { enclave: beta });
  await rig.run(RECONCILED);
  expect(await rig.collection('incidents')).toMatchObject({ title: 'Incidents', description: 'Ours' });
  expect(await rig.names('identity')).toEqual(['Incidents']);
  expect((await rig.collection(beta)).exposed).toBe(false);
  expect(await rig.versions(beta)).toEqual([]);
  expect(rig.proxy.calls.filter((call) => call.path.includes(hidden))).toEqual([]);

  await rig.restart({ collections: {} });
  await rig.run();
  expect(await rig.values(beta)).toEqual([B]);
});

test('enclaves of one name get different titles and aliases', async () => {
  const rig = await pullScene();
  const twin = rig.addEnclave('Alpha!');
  await rig.run();
  updateEnclave(rig.hub.db, rig.alpha, { name: 'First' });
  await rig.cycle();
  const [first, second] = [await rig.collection(), await rig.collection(twin)];
  expect([first.alias, second.alias].sort()).toEqual(['alpha', expect.stringMatching(/^alpha-[0-9a-f]{8}$/)]);
});

test('an entry that names no enclave raises a warning, and one follows its enclave through a rename', async () => {
  const rig = await withCollections('{ Alhpa: { redact: true }, alpha: { default-tlp: red } }');
  await rig.run();
  updateEnclave(rig.hub.db, rig.alpha, { name: 'Renamed' });
  await rig.cycle();
  expect(await rig.warnings()).toEqual(['unmatched-configuration']);
  expect(await rig.collection()).toMatchObject({ title: 'Renamed', settings: { defaultTlp: 'red' } });
});

test.each([
  ['Alpha: { redcat: true }', 'did you mean "redact"'],
  ['Alpha: { default-tlp: purple }', '"purple" is not one of'],
  ['{ A: { alias: x }, B: { alias: X } }', 'has the same alias as "A"'],
  ['"*": { title: All }', 'cannot give every collection one title'],
])('the configuration %s is refused', (yaml, message) => {
  expect(() => configured(yaml)).toThrow(message);
});

test.each(['10.0.0.0/33', '10.0.*.*', '10.0.0.1-10.0.0.9'])(
  'the never-publish entry %s is refused',
  (entry) => {
    const variables = { BRIDGE_NEVER_PUBLISH: `["${entry}"]` };
    expect(() => resolveSettings({ flags: {}, variables })).toThrow('CIDR block');
  },
);

test('default TLP, score sources, benign values and x_opencti_score republish from the stored facts', async () => {
  const rig = await withCollections('{}');
  rig.hub.score(A, 3, { source: 'Paid' });
  rig.hub.score(A, 1, { source: 'Free' });
  rig.hub.score(B, 0, { source: 'Free' });
  await rig.submit(`${A} ${B}`);
  await rig.run();
  const before = await rig.named(A);
  expect(await rig.values()).toEqual([A]);
  expect(before.confidence).toBe(85);
  expect(JSON.stringify(await rig.versions())).not.toMatch(/Paid|Free|x_opencti/);

  await reconfigure(
    rig,
    'Alpha: { default-tlp: green, score-sources: [free], show-sources: true, benign: true, opencti-score: true }',
  );
  const after = await rig.named(A);
  expect(after).toMatchObject({ id: before.id, confidence: 15, x_opencti_score: 15 });
  expect(after.external_references.map((reference) => reference.source_name)).toEqual(['Free']);
  expect(tlpOf(after)).toBe('green');
  expect(await rig.named(B)).toMatchObject({ confidence: 0, indicator_types: ['benign'] });
  await rig.expectSound();
});

test('changed mappings republish what they affect, with no upstream call', async () => {
  const rig = await withCollections('{}');
  await rig.submit(`${A} bad.example.com`);
  await rig.run();
  const before = await rig.versions();
  const folder = scratchFolder();
  writeFileSync(join(folder, 'lifetimes.json'), '{ "default": "180d", "types": { "ipv4": "7d" } }');
  await rig.restart({ mappings: loadMappings(folder) });
  expect(await rig.proxy.during(() => rig.bridge.duties.publish.run())).toEqual([]);
  const added = (await rig.versions()).slice(before.length);
  expect(added).toMatchObject([{ name: A, valid_until: '2026-01-23T00:00:00.000Z' }]);
});

const redactTerm = (rig, term) => addRedactionTerm(rig.hub.db, undefined, { term, category: 'secret' });
const served = async (rig) => JSON.stringify(await rig.versions());

test('redaction covers text, tags and values, defanged or outside any report', async () => {
  const rig = await withCollections('Alpha: { redact: true }');
  for (const term of ['Acme', B, '203.0.113.9']) redactTerm(rig, term);
  await rig.submit(`Acme saw ${A} reach ${B}`, { title: 'Acme breach', tags: ['acme', 'phishing'] });
  await rig.submit('And 203[.]0[.]113[.]8');
  await rig.analyst.submitValues(rig.alpha, '203.0.113.9', '203.0.113.10');
  await rig.run();
  expect(await rig.values()).toEqual(['203.0.113.10', A]);
  const report = (await rig.live('report')).find(({ name }) => name.endsWith('breach'));
  expect(report).toMatchObject({
    description: expect.stringContaining(`saw ${A} reach <`),
    labels: ['phishing'],
  });
  expect(await served(rig)).not.toMatch(/acme|113\.8|113\.9/i);
});

test('while redaction fails, nothing is served unredacted', async () => {
  const rig = await withCollections('Alpha: { redact: true }');
  redactTerm(rig, 'Acme');
  await rig.submit(`Acme saw ${A}`);
  for (const fault of [
    'server-error',
    { kind: 'reply', body: { title: 'Report', reportBody: `Acme saw ${A}` } },
  ]) {
    rig.proxy.inject(fault, { match: 'redaction', times: Number.POSITIVE_INFINITY });
    await rig.run(10 * MINUTE);
    expect(await served(rig)).not.toMatch(/Acme|203\.0/);
    rig.proxy.calm();
  }
  await rig.run(RECONCILED);
  expect(await rig.values()).toEqual([A]);
  expect(await served(rig)).not.toContain('Acme');
});

test('turning redaction on, or adding a term, takes the earlier text out of every version', async () => {
  const rig = await withCollections('{}');
  redactTerm(rig, 'Acme');
  const id = await rig.submit(`Acme saw ${A}`);
  await rig.run();
  await rig.analyst.edit(id, { body: `Acme and Globex saw ${A}` });
  await rig.cycle();

  await reconfigure(rig, 'Alpha: { redact: true }');
  expect(await served(rig)).not.toContain('Acme');
  await rig.run();
  expect(await served(rig)).toContain('Globex');
  redactTerm(rig, 'Globex');
  await rig.run(RECONCILED);
  expect(await served(rig)).not.toMatch(/Acme|Globex/);
  expect(await rig.values()).toEqual([A]);
});

test('an object that a caller deleted stays away until it changes upstream', async () => {
  const rig = await withCollections('{}');
  const id = await rig.submit(A);
  await rig.run();
  const [{ key }, report] = [await rig.collection(), await rig.named('Report')];
  await rig.store.write(async (tx) => {
    const dates = (await findVersions(tx, key, [report.id])).get(report.id).map(({ dateAdded }) => dateAdded);
    await removeVersions(tx, key, dates, rig.clock.now());
  });
  await reconfigure(rig, 'Alpha: { default-tlp: green }');
  await rig.run(RECONCILED);
  expect(await rig.live('report')).toEqual([]);

  await rig.analyst.edit(id, { title: 'Edited' });
  await rig.cycle();
  expect((await rig.named('Edited')).id).toBe(report.id);
});

test("a partner's object under an id that the bridge goes on to publish does not stand over it", async () => {
  const [rig, twin] = [await withCollections('{}'), await withCollections('{}')];
  const enclave = twin.addEnclave('Shared');
  rig.addEnclave('Shared', { id: enclave });
  await twin.submit(A, { enclave });
  await twin.run();
  await rig.run();
  const object = {
    ...(await twin.named(A, enclave)),
    name: 'Squatter',
    modified: '2030-01-01T00:00:00.000Z',
  };
  const { key } = await rig.collection(enclave);
  await rig.store.write((tx) =>
    appendVersions(tx, key, [{ object, tlpRank: 0, owner: 'partner' }], rig.clock.now()),
  );

  await rig.submit(A, { enclave });
  await rig.cycle();
  expect((await rig.versions(enclave)).filter(({ id }) => id === object.id)).toMatchObject([{ name: A }]);
});

test('reconciliation spends no call on the values of an enclave that is no longer exposed', async () => {
  const rig = await withCollections('{}');
  await rig.submit(A, { enclave: rig.addEnclave('Beta') });
  await rig.run();
  await rig.restart({ collections: configured('Beta: { expose: false }') });
  const routes = (await rig.proxy.during(() => rig.run(RECONCILED))).map(({ route }) => route);
  expect(routes).toContain('GET /1.3/reports');
  expect(routes).not.toContain('POST /1.3/indicators/summaries');
});
