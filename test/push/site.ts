import { MINUTE } from '../../src/clock/duration.js';
import { manualClock } from '../support/clock.js';
import { startScene } from '../support/scene.js';

/** Long enough for a reconciliation and the second reading that confirms what it found. */
export const RECONCILED = 50 * MINUTE;

/** A whole bridge over HTTP, pull included, with a hub and an enclave of its own. `collection` is its configuration. */
export async function startSite(collection = {}, clock = manualClock()) {
  const settings = {
    collections: { '*': collection },
    'sync-interval': '5m',
    'reconcile-interval': '30m',
    backfill: '1d',
  };
  const {
    hub,
    proxy,
    analyst,
    bridge,
    ids: [id],
  } = await startScene({ enclaves: ['Exchange'], settings, clock });
  const partner = await bridge.account();

  const site = {
    ...bridge,
    clock,
    proxy,
    id,
    analyst,
    partner,
    /** Delivers and pulls for this long. */
    async run(ms = 10 * MINUTE) {
      for (const end = clock.now() + ms; clock.now() < end; clock.advance(5 * MINUTE)) {
        await bridge.duties.delivery.run();
        await hub.settled();
        await bridge.sync();
      }
    },
    /** Posts and runs. Resolves to the last status. */
    async push(objects, client = partner) {
      const status = await client.post(id, objects);
      await site.run();
      return client.status(status.id);
    },
    async live(type, client = partner) {
      return (await client.objects(id, { 'match[type]': type })).filter(({ revoked }) => !revoked);
    },
    versions: () => partner.objects(id, { 'match[version]': 'all' }),
    remove: async (objectId, client = partner) =>
      (await client.call('DELETE', `/intel/collections/${id}/objects/${objectId}/`)).status,
    writes: () => proxy.calls.filter(({ writes }) => writes),
  };
  await site.run(1);
  return site;
}
