import { hash } from 'node:crypto';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { signedIn } from '../console/visitor.js';
import { indicator, observable, observedData, report, stix, withPattern } from '../push/objects.js';
import { startBridge } from '../support/bridge.js';
import { manualClock } from '../support/clock.js';
import { startHub } from '../support/hub.js';

// What PostgreSQL refuses and SQLite takes: NUL, an index entry that does not compress to 2,704 bytes, half a pair.
const LONG = Array.from({ length: 125 }, (_, n) => hash('sha256', String(n))).join('');
const AWKWARD = { NUL: 'a\0b', long: LONG, surrogate: 'a\ud800b' };

async function scene() {
  const clock = manualClock();
  const hub = await startHub({ clock });
  const enclave = hub.addEnclave('Shared');
  const analyst = hub.addUser([enclave]);
  const complaints = [];
  const bridge = await startBridge({
    upstream: { url: hub.url, ...hub.addUser([enclave]) },
    settings: { views: { all: { from: '*' } } },
    clock,
    logger: pino({ level: 'warn' }, { write: (line) => line.includes('"err"') && complaints.push(line) }),
  });
  onTestFinished(() => bridge.close().finally(hub.close));
  await bridge.sync();
  async function settle() {
    for (let round = 0; round < 4; round++) {
      clock.advance(4 * HOUR);
      await bridge.sync();
      await hub.settled();
    }
    expect(complaints).toEqual([]);
  }
  const partner = await bridge.account(['*:read,write,manage'], { operator: true });
  return { hub, enclave, analyst, bridge, partner, settle };
}

test.each(Object.keys(AWKWARD))('%s text anywhere in a push fails no other object', async (kind) => {
  const text = AWKWARD[kind];
  const { partner, settle } = await scene();
  const seen = [
    observable('a.example.com', { x_parent_ref: text, x_child_refs: [text] }),
    observable('b.example.com', { resolves_to_refs: [text] }),
    observable(text),
    {
      ...observable(''),
      type: 'url',
      id: `url--${crypto.randomUUID()}`,
      value: `https://c.example.com/${text}`,
    },
    { type: 'x-thing', id: `x-thing--${crypto.randomUUID()}`, owner_ref: text, value: text },
    { type: 'x-thing', id: `x-thing--${crypto.randomUUID()}`, created: text, modified: text, labels: [text] },
    {
      type: 'email-message',
      id: `email-message--${crypto.randomUUID()}`,
      is_multipart: false,
      to_refs: [text],
    },
  ];
  const worded = { name: text, description: text, labels: [text], x_other_ref: text };
  const references = [
    { source_name: 'enclave-report', external_id: text, url: `https://d.example.com/${text}` },
  ];
  const members = [
    indicator('good.example.com', worded),
    withPattern(`[url:value = 'https://e.example.com/${text}']`),
    withPattern(`[file:name = '${text}']`),
    withPattern(text, { pattern_type: 'yara' }),
    withPattern(text),
    stix('malware', { ...worded, is_family: false }),
    stix('marking-definition', { definition_type: 'statement', definition: { statement: text } }),
    stix('relationship', { relationship_type: text, source_ref: seen[0].id, target_ref: seen[1].id }),
    stix('x-thing', { object_refs: [text], object_marking_refs: [text] }),
    stix('x-thing', { object_refs: [text], source_ref: text }),
    { type: text, id: text, [text]: 1 },
  ];
  const objects = [
    ...seen,
    observedData(seen),
    ...members,
    withPattern(`[url:value = 'https://lone.example.com/${text}']`),
    report([...seen, ...members.slice(0, -1)], { ...worded, external_references: references }),
  ];
  const { id } = await partner.post('shared', objects);
  await settle();
  const status = await partner.status(id);
  expect(status).toMatchObject({ status: 'complete', total_count: objects.length });
  expect(status.successes.map((entry) => entry.id)).toEqual(
    expect.arrayContaining([seen[0].id, members[0].id]),
  );
  expect(JSON.stringify(await partner.objects('all'))).toContain('good.example.com');
});

test.each(Object.keys(AWKWARD))('%s text in the service holds up no report', async (kind) => {
  const text = AWKWARD[kind];
  const { hub, enclave, analyst, partner, settle } = await scene();
  const url = `https://a.example.com/${text}`;
  const attributes = ['MALWARE', 'THREAT_ACTOR'].map((type) => ({ type, value: text }));
  hub.score('203.0.113.5', 3, { attributes, description: text });
  await analyst.submit(enclave, {
    title: text.slice(0, 400),
    body: `${url} and C:\\${text}.exe, from 203.0.113.5`,
    externalTrackingId: text.slice(0, 400),
  });
  await analyst.call('POST', '/1.3/whitelist', { body: [`https://b.example.com/${text}`] });
  await analyst.call('POST', '/1.3/indicators', {
    body: { enclaveIds: [enclave], content: [{ value: url }] },
  });
  await settle();
  expect(await partner.objects('all')).toContainEqual(
    expect.objectContaining({ name: '203.0.113.5', confidence: 85 }),
  );
});

test.each(['NUL', 'long'])('%s text in a request is never a server error', async (kind) => {
  const text = encodeURIComponent(AWKWARD[kind]);
  const { bridge, partner, settle } = await scene();
  await partner.post('shared', [indicator('a.example.com')]);
  const fields = [
    'id',
    'type',
    'version',
    'spec_version',
    'labels',
    'value',
    'name',
    'tlp',
    'relationships-all',
  ];
  const paths = [
    `/intel/status/${text}/`,
    `/intel/collections/${text}/objects/`,
    ...['', 'versions/'].map((end) => `/intel/collections/shared/objects/${text}/${end}`),
    ...fields.map((field) => `/intel/collections/shared/objects/?match[${field}]=${text}`),
  ];
  for (const path of paths) {
    for (const method of ['GET', 'DELETE'])
      expect((await partner.call(method, path)).status, path).toBeLessThan(500);
  }
  const operator = await signedIn(bridge.url, partner);
  for (const path of [
    `/explain?value=${text}`,
    `/collections/shared?q=${text}&type=${text}`,
    `/partners/${text}`,
  ])
    expect((await operator.get(path)).status, path).toBeLessThan(500);
  await settle();
});
