// How long each console page takes, and holds up the thread that answers polls: `npm run bench:console -- [OBJECTS]`.
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { findCollection } from '../../src/store/collections.js';
import { keepDatesAfter, lastDate } from '../../src/store/ledger/dates.js';
import { readPosition, writePosition } from '../../src/store/ledger/followers.js';
import { communityScene } from '../console/community.js';
import { tourOf } from '../console/tour.js';
import { signedIn } from '../console/visitor.js';

const ROUNDS = 5;
const GOAL_MS = 300;
const size = Number(process.argv[2] ?? 1_000_000);
const scene = await communityScene();
const { bridge, objects } = scene;
const stops = await tourOf(scene);
const { key, id } = await findCollection(bridge.store.read, 'members');
const addressOf = (n) => `100.${n >> 16}.${(n >> 8) & 255}.${n & 255}`;

/** Of each hundred objects, one is a report of 3 kB and five are relationships. SQL makes them far sooner than posting would. */
await bridge.store.write(async (tx) => {
  const start = await lastDate(tx);
  const times = (count) =>
    sql`with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count})`;
  const idOf = (type, n = sql`i`) => sql`printf(${`${type}--00000000-0000-4000-8000-%012d`}, ${n})`;
  const address = sql`printf('100.%d.%d.%d', i >> 16, (i >> 8) & 255, i & 255)`;
  const copies = ({ id: original, type }, which, changes) => sql`${times(size)} insert into ledger
    (date_added, collection, id, type, version, version_key, withheld, tlp_rank, gate, confidence, revoked, owner, size, json)
    select ${start} + i, collection, ${idOf(type)}, type, version, version_key, 0, tlp_rank, gate, confidence, 0, owner,
      ${type === 'report' ? 3000 : 590}, json_set(json, '$.id', ${idOf(type)}, ${changes})
    from (select * from ledger where collection = ${key} and id = ${original}) cross join n where ${which}`;
  const prose = (length) => ''.padEnd(length, 'Seen in a scan of mail gateways. ');
  const statements = [
    copies(
      objects.values[0],
      sql`i % 100 > 5`,
      sql`'$.pattern', printf('[ipv4-addr:value = ''%s'']', ${address}), '$.description', ${prose(280)}`,
    ),
    copies(
      objects.link,
      sql`i % 100 between 1 and 5`,
      sql`'$.source_ref', ${idOf('indicator', sql`i + 10`)}`,
    ),
    copies(objects.writeUp, sql`i % 100 = 0`, sql`'$.name', 'Digest ' || i, '$.description', ${prose(2500)}`),
    sql`insert into ledger_terms select collection, 't' || type, date_added from ledger where date_added > ${start}`,
    sql`${times(size)} insert into ledger_values (date_added, key, role, type) select ${start} + i, ${address}, 'indicated', 'ipv4' from n where i % 100 > 5`,
    sql`${times(size)} insert into ledger_values (date_added, key, role) select ${start} + (i / 100 + 1) * 100, ${idOf('indicator')}, 'member' from n where i % 100 > 5 and i < ${size - 100}`,
    sql`${times(size)} insert into audit (at, action, account, collection_id, detail)
      select ${scene.clock.now()} - 1000 + i / 1000, 'read', 'another', ${id}, '{"count":0}' from n`,
    sql`${times(size / 10)} insert into blocks (origin, list, key, added_at) select 'safelist', '', 'host' || i || '.example', 0 from n`,
  ];
  for (const statement of statements) await statement.execute(tx);
  await keepDatesAfter(tx, start + size);
  await writePosition(tx, 'value-index', { ...(await readPosition(tx, 'value-index')), date: start + size });
});
scene.clock.advance(60_000);
const [admin, ana] = [await signedIn(bridge.url, scene.admin), await signedIn(bridge.url, scene.ana)];

const cpuMs = () => Object.values(process.cpuUsage()).reduce((sum, micros) => sum + micros) / 1000;

/** The longest turn is in CPU time, so that other work on the machine does not count. The client's share does. */
async function measure(work) {
  const began = performance.now();
  let [done, turn] = [false, 0];
  const working = work().finally(() => {
    done = true;
  });
  for (let last = cpuMs(); !done; last = cpuMs()) {
    await setImmediate();
    turn = Math.max(turn, cpuMs() - last);
  }
  await working;
  return { ms: Math.round(performance.now() - began), turn: Math.round(turn) };
}

async function fetched(client, path) {
  const reply = await client.get(path);
  if (reply.status !== 200) throw new Error(`${path} gave ${reply.status}: ${reply.text.slice(0, 300)}`);
  return reply;
}

const pasted = async (count) =>
  (
    await ana.post('/lookup', {
      q: Array.from({ length: count }, (_, n) => `DROP SRC=${addressOf((n * 7919) % size)} DPT=443`).join(
        '\n',
      ),
    })
  ).location.replace('/console', '');
async function until(path, isDone) {
  while (!isDone(await fetched(admin, path))) await new Promise((resolve) => setTimeout(resolve, 200));
}

// What takes longer than a page goes on behind it, while the page says so.
const behind = { 'first count': await measure(() => until('/', ({ text }) => !text.includes('Counting'))) };
const pages = [
  ...stops.filter(({ name }) => name !== 'contributions').map(({ name, path }) => [name, admin, path]),
  ["a member's overview", ana, '/'],
  ['words that match nothing', ana, '/lookup?q=absent+words'],
  ['words that match all', ana, '/lookup?q=gateways+scan'],
  ['an old value', ana, `/value?value=${addressOf(50)}`],
  ['an actor with many links', ana, `/collections/members/objects/${objects.actor.id}`],
  ['a log of 1,000 values', ana, await pasted(1000)],
  ['a log of 5,000 values', ana, await pasted(5000)],
  ['activity of one account', admin, '/activity?topic=all&account=nobody'],
  ['contributions', admin, '/contributions'],
];
const results = {};
for (const [name, client, path] of pages) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await measure(() => fetched(client, path)));
  const times = rounds.map(({ ms }) => ms).sort((a, b) => a - b);
  results[name] = {
    'median ms': times[ROUNDS >> 1],
    'slowest ms': times.at(-1),
    'longest turn, ms': Math.max(...rounds.map(({ turn }) => turn)),
  };
}
behind['contribution report'] = await measure(() =>
  until('/contributions', ({ text }) => !text.includes('Counting')),
);
behind['a search of everything'] = await measure(async () => {
  for (let path = '/lookup?q=absent'; path; )
    path = /rel="next" href="\/console([^"]*)/
      .exec((await fetched(ana, path)).markup)?.[1]
      .replaceAll('&#38;', '&');
});
console.table(results);
console.table(behind);
const slow = Object.keys(results).filter((name) => results[name]['median ms'] >= GOAL_MS);
console.log(`Over ${GOAL_MS} ms: ${slow.join(', ') || 'none'}`);
await scene.close();
