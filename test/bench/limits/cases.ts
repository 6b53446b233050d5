import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { request } from 'undici';
import { artifact, head, listIndicator, MB, stall, times, unfinishedPost } from '../../limits/loads.js';
import { report, revise, stix } from '../../push/objects.js';
import { hubUser } from '../../support/hub.js';
import { indicators } from '../taxii/indicators.js';

/** How long a stalled connection is held, and background work is watched. */
const WATCH_MS = 15_000;

/** Holds connections that have sent these texts, and says what they were answered. */
async function stalled({ url }, texts) {
  const connections = await Promise.all(texts.map((text) => stall(url, text)));
  const watched = setTimeout(WATCH_MS, 'waits');
  const answers = await Promise.all(connections.map(({ answer }) => Promise.race([answer, watched])));
  await watched;
  for (const { socket } of connections) socket.destroy();
  return tally(answers.map((answer) => /^HTTP\/1.1 (\d+)/.exec(answer)?.[1] ?? answer));
}

const tally = (words) =>
  [...new Set(words)].map((word) => `${words.filter((each) => each === word).length} x ${word}`).join(', ');

async function post({ caller, path }, body, watchMs = 0) {
  const { status, bytes } = await caller.call('POST', path, { body });
  await setTimeout(watchMs);
  return `${status}, ${bytes.length} bytes`;
}

const hubPost = (name, bodyOf) => ({
  name,
  async prepare({ cli, collection }) {
    const keys = await cli('hub', 'user', 'add', 'reader@example.org', '--grant', `${collection}:read`);
    return { keys, body: Buffer.from(bodyOf(collection)) };
  },
  async run({ url }, { keys, body }) {
    const authorization = `Bearer ${await hubUser(url, keys).newToken()}`;
    const headers = { authorization, 'content-type': 'application/json' };
    const reply = await request(`${url}/api/1.3/indicators`, { method: 'POST', headers, body });
    await reply.body.dump();
    return `${reply.statusCode}`;
  },
});

const listedByReports = (values, reports) => ({
  name: `${reports} reports that list ${values.toLocaleString('en')} values`,
  async prepare({ caller, collection }) {
    const member = listIndicator(values);
    await caller.post(collection, [member]);
    return times(reports, (n) => report([member], { name: `Report ${n}` }));
  },
  run: (site, objects) => post(site, { objects }, WATCH_MS),
});

async function storeArtifacts({ caller, collection }) {
  const ids = times(80, () => artifact(0).id);
  for (const id of ids) await caller.post(collection, [artifact(25 * MB, id)]);
  return ids;
}

const storeLargest = async ({ caller, collection }) => {
  const object = { ...artifact(0), payload_bin: randomBytes(45 * MB).toString('base64') };
  await caller.post(collection, [object]);
  return object.id;
};

const newView = (name, prepare) => ({
  name,
  prepare,
  env: { BRIDGE_VIEWS: JSON.stringify({ everything: { from: '*' } }) },
  async run({ caller, collection, reader }) {
    const last = stix('tool', { name: 'Stored last' });
    await caller.post(collection, [last]);
    for (; ; await setTimeout(500)) {
      const { body } = await reader.get('/intel/collections/everything/objects/', { 'match[type]': 'tool' });
      if (body.objects?.some((copy) => copy.name === last.name)) return 'filled';
    }
  },
});

/** `prepare` fills the data dir, the server starts anew with `env`, and `run` is measured. */
export const CASES = [
  { name: 'nothing', run: () => setTimeout(3000, '') },
  {
    name: '1,200 pipelined pages, unread',
    prepare: ({ caller, collection }) => caller.post(collection, indicators(4000)),
    run: (site) => stalled(site, [head(site.reader, 'GET', `${site.path}?limit=10000`).repeat(1200)]),
  },
  {
    name: '20 stalled readers of 60 MB',
    prepare: storeLargest,
    run: (site, id) =>
      stalled(
        site,
        times(20, () => head(site.reader, 'GET', `${site.path}${id}/`)),
      ),
  },
  {
    name: 'the same from 20 accounts, gzipped',
    prepare: async (site) => ({ id: await storeLargest(site), readers: await site.accounts(20) }),
    run: (site, { id, readers }) =>
      stalled(
        site,
        readers.map((reader) => head(reader, 'GET', `${site.path}${id}/`, 'Accept-Encoding: gzip')),
      ),
  },
  hubPost('hub: 16 MB of numbers', (id) => `{"enclaveIds":["${id}"],"content":[${'1,'.repeat(8 * MB)}1]}`),
  hubPost('hub: 16 MB of brackets', () => '['.repeat(16 * MB)),
  hubPost('hub: 10,000 values with 100 tags', (id) =>
    JSON.stringify({
      enclaveIds: [id],
      content: times(10_000, (n) => ({ value: `host${n}.example.com` })),
      tags: times(100, (n) => ({ name: `tag${n}`, enclaveId: id })),
    }),
  ),
  listedByReports(30_000, 100),
  listedByReports(120_000, 150),
  listedByReports(120_000, 16),
  {
    name: 'a change to what 20,000 reports list',
    async prepare({ caller, collection }) {
      const [member] = indicators(1);
      await caller.post(collection, [member, ...times(20_000, () => report([member]))]);
      return member;
    },
    run: (site, member) => post(site, { objects: [revise(member)] }),
  },
  {
    name: 'a POST that names 80 objects of 25 MB',
    prepare: storeArtifacts,
    run: (site, ids) => post(site, { objects: ids.map((id) => artifact(4, id)) }),
  },
  newView('a new view over them', storeArtifacts),
  newView('a new view that copies 5 objects of 60 MB', async ({ caller, collection }) => {
    const description = '.'.repeat(60 * MB);
    for (let n = 0; n < 5; n++)
      await caller.post(collection, [stix('campaign', { name: 'Long', description })]);
  }),
  {
    name: '16 filters that scan them',
    prepare: storeArtifacts,
    async run({ reader, path }) {
      const signal = AbortSignal.timeout(WATCH_MS);
      const scan = () => reader.call('GET', path, { query: { 'match[pattern]': 'absent' }, signal });
      const replies = await Promise.allSettled(times(16, scan));
      return tally(replies.map(({ value }) => value?.status ?? 'scans'));
    },
  },
  {
    name: '3 stalled chunked uploads',
    prepare: (site) => site.accounts(3),
    run: (site, writers) =>
      stalled(
        site,
        writers.map((writer) => unfinishedPost(writer, site.path, 3 * MB)),
      ),
  },
  {
    name: '20 stalled readers of a status of 250,000',
    async prepare({ caller, collection }) {
      const mutex = (n) => ({
        type: 'mutex',
        spec_version: '2.1',
        id: `mutex--${randomUUID()}`,
        name: `${n}`,
      });
      return (await caller.post(collection, times(250_000, mutex))).id;
    },
    run: (site, id) =>
      stalled(
        site,
        times(20, () => head(site.caller, 'GET', `/intel/status/${id}/`)),
      ),
  },
  { name: '250,000 junk items', run: (site) => post(site, `[${'0,'.repeat(249_999)}0]`) },
];
