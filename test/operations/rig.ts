import { MINUTE } from '../../src/clock/duration.js';
import { taxiiClient } from '../support/bridge.js';
import { runCli } from '../support/cli.js';
import { databaseFor } from '../support/postgres.js';
import { startScene } from '../support/scene.js';

export const indicator = (value, fields = {}) => ({
  type: 'indicator',
  spec_version: '2.1',
  id: `indicator--${crypto.randomUUID()}`,
  created: '2020-01-01T00:00:00.000Z',
  modified: '2020-01-01T00:00:00.000Z',
  pattern: `[domain-name:value = '${value}']`,
  pattern_type: 'stix',
  valid_from: '2020-01-01T00:00:00Z',
  ...fields,
});

/** A client that resumes by date, and keeps the newest version of each object. */
export function poller(collection) {
  const received = [];
  const dates = [];
  const held = () => [...new Map(received.map((object) => [object.id, object])).values()];
  return {
    collection,
    received,
    dates,
    live: (type = 'indicator') => held().filter((object) => object.type === type && !object.revoked),
    values: () =>
      held()
        .flatMap(({ type, revoked, name }) => (type === 'indicator' && !revoked ? name : []))
        .sort(),
    async poll(client) {
      for (;;) {
        const { body, headers } = await client.get(`/intel/collections/${collection}/objects/`, {
          added_after: dates.at(-1),
        });
        if (!body.objects) return;
        received.push(...body.objects);
        dates.push(headers['x-taxii-date-added-first'], headers['x-taxii-date-added-last']);
      }
    },
  };
}

/**
 * A bridge that can be stopped and started, and a hub with the enclave "Alpha". Commands read the system's clock,
 * so the bridge's runs with it, and ahead by however long the test has let pass.
 */
export async function backupScene(settings = {}) {
  let ahead = 0;
  const clock = {
    now: () => Date.now() + ahead,
    async sleep(ms) {
      ahead += Math.max(0, Math.ceil(ms));
    },
  };
  const scene = await startScene({ clock, settings: { 'reconcile-interval': '30d', ...settings } });
  const rig = {
    clock,
    hub: scene.hub,
    alpha: scene.ids[0],
    folder: scene.folder,
    analyst: scene.analyst,
    dataDir: scene.settings['data-dir'],
    settings,
    bridge: scene.bridge,
    partner: await scene.bridge.account(),

    async start() {
      await scene.start({ 'data-dir': rig.dataDir, 'database-url': undefined, ...rig.settings });
      rig.bridge = scene.bridge;
      rig.partner = taxiiClient(rig.bridge.url, rig.partner);
    },
    stop: scene.stop,
    /** Long enough for a second reading to confirm what the first found. */
    async settle() {
      for (let round = 0; round < 4; round++) {
        await clock.sleep(11 * MINUTE);
        await rig.bridge.sync();
      }
    },
    async run(...args) {
      const env = { BRIDGE_DATABASE_URL: rig.settings['database-url'] ?? (await databaseFor(rig.dataDir)) };
      return runCli([...args, '--data-dir', rig.dataDir], { env });
    },
  };
  await rig.bridge.sync();
  return rig;
}
