import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { readStatus } from '../../src/intake/status.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { connectUpstream } from '../../src/service/client/client.js';
import { tlpRank } from '../../src/stix/tlp.js';
import { manualClock } from '../support/clock.js';
import { startScene } from '../support/scene.js';
import { addCollection } from '../support/store.js';

const builtIn = loadMappings();
const CRASH = new Error('crashed on purpose');

function account(name, { read = true, manage = false, maxTlp = 'red' } = {}) {
  return { id: `id-of-${name}`, name, read, manage, maxTlp: tlpRank(maxTlp) };
}

/** Intake and delivery over a real store and hub, with a fault proxy between them, on a clock that the test moves. */
export async function pushScene({
  rights = 'read,create,update',
  settings = {},
  variant = {},
  mappings = builtIn,
  clock = manualClock(),
} = {}) {
  const errors = [];
  const logger = pino({ level: 'error' }, { write: (line) => errors.push(JSON.parse(line)) });
  let commitsToLive = Number.POSITIVE_INFINITY;
  const dutiesStore = (store) => ({
    ...store,
    write: (work) => (commitsToLive-- > 0 ? store.write(work) : Promise.reject(CRASH)),
  });
  const scene = await startScene({
    enclaves: ['Exchange'],
    settings: { 'batch-quiet': '2s' },
    rights,
    variant,
    mappings,
    clock,
    logger,
    dutiesStore,
  });
  const { hub, proxy, bridge, analyst: user } = scene;
  const { store, intake } = bridge;
  const [enclaveId] = scene.ids;
  const direct = connectUpstream({
    url: hub.url,
    key: user.apiKey,
    secret: user.apiSecret,
    rate: 0,
    clock,
    logger,
    env: {},
  });
  onTestFinished(() => direct.close());

  const collection = await addCollection(store, {
    id: enclaveId,
    settings,
    upstream: { read: rights.includes('read'), create: true, update: rights.includes('update') },
  });
  const parts = { store, mappings, clock, logger };
  const partner = account('partner');
  const versions = () =>
    store.read
      .selectFrom('ledger')
      .where('collection', '=', collection.key)
      .where('withheld', '=', 0)
      .orderBy('date_added');

  const rig = {
    ...parts,
    hub,
    proxy,
    /** The variables that point a command at this store. */
    env: bridge.env,
    bridge,
    enclaveId,
    collection,
    account,
    /** Someone who works in the enclave, through the service's own client and through the hub's test helpers. */
    analyst: direct.service('analyst'),
    user,

    /** Resolves to the first status. */
    async post(objects, pusher = partner) {
      const body = Buffer.isBuffer(objects) ? objects : Buffer.from(JSON.stringify({ objects }));
      const result = await intake.post({ collectionId: collection.id, pusher, body });
      if (result.kind === 'refused') throw new Error(`${result.status}: ${result.reason}`);
      return JSON.parse(new TextDecoder().decode(result.body));
    },
    async status({ id }, pusher = partner) {
      const pieces = await readStatus(store.read, id, pusher.id);
      return pieces && JSON.parse(Buffer.concat(pieces));
    },
    /** Posts and delivers. Resolves to the last status. */
    async push(objects, pusher = partner) {
      const status = await rig.post(objects, pusher);
      await rig.drain();
      return rig.status(status, pusher);
    },
    /** Resolves to the HTTP status. */
    async remove(objectId, pusher = partner, version = 'all') {
      const result = await intake.remove({
        collectionId: collection.id,
        pusher,
        objectId,
        versions: [version],
      });
      return result.kind === 'removed' ? 200 : result.status;
    },

    /** Sends what is due now. */
    async deliver() {
      const round = bridge.duties.suppression.run().then(() => bridge.duties.delivery.run());
      const next = await round.catch((error) => {
        if (error !== CRASH) throw error;
        commitsToLive = Number.POSITIVE_INFINITY;
        bridge.restartDuties();
        return clock.now();
      });
      const bug = errors.find(({ err }) => err && err.message !== CRASH.message);
      if (bug) throw new Error(bug.err.stack);
      return next;
    },
    /** Moves the clock until the outbox is empty, or for `ms`. */
    async drain(ms = undefined) {
      const end = clock.now() + (ms ?? DAY);
      for (let next = await rig.deliver(); next !== undefined; next = await rig.deliver()) {
        if (next > end && ms === undefined) throw new Error('the outbox does not come to rest');
        if (next > end) break;
        clock.advance(Math.max(next - clock.now(), 0));
      }
      await hub.settled();
    },
    /** After this many more commits, delivery can store nothing, and starts again with an empty memory. */
    crashAfter(commits) {
      commitsToLive = commits;
    },

    /** The newest versions, as a poller would get them. */
    async served() {
      const rows = await versions().where('superseded_at', 'is', null).select('json').execute();
      return rows.map(({ json }) => JSON.parse(json));
    },
    manifest: () => versions().select(['id', 'version', 'date_added']).execute(),
    /** The enclave's reports, by title. */
    async reports() {
      await hub.settled();
      return (await user.reports(enclaveId))
        .map(({ reportBody, externalId, tags, ...rest }) => ({
          externalTrackingId: externalId,
          ...rest,
          body: reportBody,
          tags: tags.sort(),
        }))
        .sort((a, b) => a.title.localeCompare(b.title, 'en', { numeric: true }));
    },
    text: async () => (await rig.reports()).map(({ body }) => body).join('\n'),
  };
  return rig;
}
