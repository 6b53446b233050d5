import { afterAll, beforeAll, expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/clock/duration.js';
import { OBSERVABLE_TYPES } from '../../src/hub/extraction/entity.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { readUpstreamValue } from '../../src/mapping/values/value.js';
import { MD5, SHA256 } from '../mapping/upstream-values.js';
import { indicator, report } from '../push/objects.js';
import { startBridge } from '../support/bridge.js';
import { manualClock } from '../support/clock.js';
import { startHub } from '../support/hub.js';
import { installOasis, oasis } from './oasis.js';

const OBSERVABLES = [
  ['IP4', '198.51.100.7'],
  ['IP6', '2001:db8::1'],
  ['CIDR_BLOCK', '203.0.113.0/24'],
  ['CIDR_BLOCK', '2001:db8:1::/48'],
  ['DOMAIN', 'login.example.com'],
  ['URL', "http://files.example.com:8080/it's?filter[at]=1"],
  ['EMAIL_ADDRESS', 'billing@example.com'],
  ['MD5', MD5],
  ['SHA1', 'b2'.repeat(20)],
  ['SHA256', SHA256],
  ['SOFTWARE', 'C:\\Temp\\a b.exe'],
  ['REGISTRY_KEY', 'HKEY_LOCAL_MACHINE\\Software\\Example'],
  ['BITCOIN_ADDRESS', '1111111111111111111114oLvT2'],
  ['PHONE_NUMBER', '+12025550123'],
  ['X_ID', 'Case 7'],
];
const ATTRIBUTES = [
  { type: 'MALWARE', value: 'EXAMPLEBOT' },
  { type: 'THREAT_ACTOR', value: 'Example Spider' },
  { type: 'CVE', value: 'CVE-2024-3400' },
  { type: 'MITRE_TACTIC', value: 'Initial Access' },
];
const SETTINGS = {
  collections: { Tuned: { benign: true, 'show-sources': true, 'opencti-score': true } },
  views: { everything: { from: '*' } },
};

const clock = manualClock();
/** Every version that was ever served and that no partner sent, by collection, id and `modified`. */
const authored = new Map();
const sent = new Set();
let hub: Awaited<ReturnType<typeof startHub>>;
let bridge: Awaited<ReturnType<typeof startBridge>>;

async function settle(client) {
  for (const pause of [
    MINUTE,
    7 * HOUR,
    MINUTE,
    MINUTE,
    7 * HOUR,
    MINUTE,
    MINUTE,
    7 * HOUR,
    MINUTE,
    MINUTE,
  ]) {
    clock.advance(pause);
    await hub.settled();
    await bridge.sync();
    for (const { id } of await client.collections())
      for (const object of await client.objects(id, { 'match[version]': 'all' }))
        if (!sent.has(object.id)) authored.set(`${id} ${object.id} ${object.modified}`, object);
  }
}

beforeAll(async () => {
  await installOasis();
  hub = await startHub({ clock });
  const enclaves = [hub.addEnclave('Plain', { type: 'OPEN' }), hub.addEnclave('Tuned')];
  const [plain] = enclaves;
  const analyst = hub.addUser(enclaves);
  bridge = await startBridge({
    clock,
    upstream: { url: hub.url, ...hub.addUser(enclaves) },
    settings: SETTINGS,
  });
  const partner = await bridge.account();

  const reports = [];
  for (const enclaveGuid of enclaves) {
    const indicators = OBSERVABLES.map(([type, value], at) => ({
      observable: { type, value },
      tags: ['c2'],
      ...(at === 0 && { validFrom: clock.now() + HOUR, validTo: clock.now() }),
    }));
    const submission = { title: 'Every type', enclaveGuid, content: { indicators } };
    reports.push((await analyst.post('/2.0/submissions/indicators/upsert', submission)).id);
    for (const marking of ['clear', 'green', 'amber', 'amber-strict', 'red']) {
      const text = {
        title: `<b>Ünïcode 🦠</b> ${marking}`,
        body: `${marking}.example.com used CVE-2021-44228`,
      };
      const references = { externalTrackingId: marking, externalUrl: `https://cases.example/${marking} 1|é` };
      reports.push(
        await analyst.submit(enclaveGuid, { ...text, ...references, tags: [`tlp-${marking}`, 'a b'] }),
      );
    }
    reports.push(await analyst.submit(enclaveGuid, { body: 'Nothing to extract', externalUrl: 'case 7' }));
  }
  for (const [at, [, value]] of OBSERVABLES.slice(0, 10).entries())
    hub.score(value, at === 9 ? 0 : (at % 3) + 1, { attributes: at < 2 ? ATTRIBUTES : [] });
  hub.score(SHA256.replace('c', 'd'), 0);
  await analyst.submitValues(plain, 'alone.example.com');
  await settle(partner);

  const doubtful = indicator('cdn.example.net');
  const pushed = [doubtful, report([doubtful])];
  for (const { id } of pushed) sent.add(id);
  await partner.post(plain, pushed);
  await settle(partner);

  const delivered = (await analyst.reports(plain)).find(({ title }) => title === 'Phishing wave');
  await analyst.edit(delivered.id, { body: `${delivered.reportBody}\nAlso added.example.net` });
  await analyst.whitelist('cdn.example.net');
  await settle(partner);

  await analyst.unwhitelist('cdn.example.net');
  for (const id of [...reports, delivered.id]) await analyst.remove(id);
  await settle(partner);
});

afterAll(async () => {
  await bridge?.close();
  await hub?.close();
});

test('the bridge authored every kind of object and every indicator type, live and revoked', () => {
  const mappings = loadMappings();
  const values = OBSERVABLES.map(([type, value]) => readUpstreamValue(mappings, type, value));
  expect(new Set(OBSERVABLES.map(([type]) => type))).toEqual(new Set(OBSERVABLE_TYPES));
  expect(new Set(values.map(({ type }) => type))).toEqual(new Set(mappings.typesByName.keys()));

  const expected = [
    ...values.map(({ value }) => value),
    ...['report', 'malware', 'threat-actor', 'vulnerability', 'attack-pattern', 'opinion'],
    ...['indicates', 'related-to', 'derived-from'],
  ];
  for (const revoked of [undefined, true]) {
    const objects = [...authored.values()].filter((object) => object.revoked === revoked);
    const kinds = new Set(objects.flatMap((object) => [object.type, object.relationship_type, object.name]));
    expect(expected.filter((kind) => !kinds.has(kind))).toEqual([]);
  }
  const all = [...authored.values()];
  expect(new Set(all.map((object) => object.confidence))).toEqual(new Set([undefined, 0, 15, 50, 85]));
  expect(all.map((object) => object.type)).toEqual(
    expect.arrayContaining(['identity', 'marking-definition']),
  );
});

test.each([
  ['stix2-validator', 'validate'],
  ['stix2', 'parse'],
])('%s finds no error in any of it, and does in a spoiled copy', async (_, judge) => {
  const objects = [...authored.values()];
  const spoiled = { ...objects.find(({ type }) => type === 'indicator'), pattern: '[broken' };
  const complaints = (await oasis(judge, [...objects, spoiled])).filter(({ theirs }) => theirs);
  expect(complaints).toEqual([{ item: spoiled, theirs: expect.any(String) }]);
});

test("stix2 takes a revocation's score when it allows no custom property, but only as declared", async () => {
  const revocations = [...authored.values()].filter(({ type, revoked }) => type === 'indicator' && revoked);
  const undeclared = { ...revocations[0], extensions: undefined };
  const complaints = (await oasis('strict', [...revocations, undeclared])).filter(({ theirs }) => theirs);
  expect(complaints).toEqual([{ item: undeclared, theirs: expect.stringContaining('x_opencti') }]);
});
