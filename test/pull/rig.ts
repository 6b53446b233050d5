import { pino } from 'pino';
import { expect } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/clock/duration.js';
import { checkObject } from '../../src/stix/check.js';
import { tlpOfMarking } from '../../src/stix/tlp.js';
import { findCollection } from '../../src/store/collections.js';
import { listWarnings } from '../../src/store/sync/warnings.js';
import { manualClock } from '../support/clock.js';
import { skewedClock } from '../support/fault-proxy.js';
import { startScene } from '../support/scene.js';

const logger = pino({ level: 'silent' });

/** Long enough for a whole reconciliation and the second reading that confirms what it found. */
export const RECONCILED = 40 * MINUTE;

export const tlpOf = (object) => tlpOfMarking(object.object_marking_refs[0]);

/** The nth address of the range that is set aside for benchmarks. */
export const address = (n) => `198.${18 + (n >> 16)}.${(n >> 8) & 255}.${n & 255}`;

/**
 * Pull, a store, the fault proxy and a hub with the enclave "Alpha", on a clock that the test moves.
 * The intervals are closer together than the defaults, so that few cycles lie between reconciliations.
 */
export async function pullScene({
  variant = {},
  settings = {},
  skew = 0,
  clock = manualClock(),
  serviceClock = skewedClock(clock, skew),
} = {}) {
  let inForce = { syncInterval: 5 * MINUTE, reconcileInterval: HOUR / 2, backfill: 6 * DAY, ...settings };
  const scene = await startScene({ variant, clock, serviceClock, logger, settings: asWritten(inForce) });
  const { hub, proxy, analyst, bridgeUser } = scene;
  const [alpha] = scene.ids;

  const rig = {
    clock,
    hub,
    proxy,
    alpha,
    analyst,
    bridgeUser,
    get bridge() {
      return scene.bridge;
    },
    get store() {
      return scene.bridge.store;
    },
    location: scene.bridge.location,

    addEnclave(name, options = {}) {
      const id = hub.addEnclave(name, options);
      for (const user of [analyst, bridgeUser]) hub.grant(user, id);
      return id;
    },

    /** Each report gets a millisecond of its own. */
    submit(body, { enclave = alpha, ...fields } = {}) {
      clock.advance(1);
      return analyst.submit(enclave, { body, ...fields });
    },

    /** Lets pull run for this long, as the engine would. */
    async run(duration = 0) {
      const end = clock.now() + duration;
      for (let rounds = 0; ; rounds++) {
        const next = await rig.bridge.duties.pull.run();
        if (next > end) break;
        if (rounds > 5000) throw new Error('pull never comes to rest');
        clock.advance(Math.max(0, next - clock.now()));
      }
      clock.advance(Math.max(0, end - clock.now()));
    },

    /** Runs until the next listing has been made. */
    cycle: () => rig.run(inForce.syncInterval),

    async restart({ mappings = undefined, ...changes } = {}) {
      inForce = { ...inForce, ...changes };
      await scene.start(asWritten(changes), { mappings });
    },

    collection: (name = alpha) => findCollection(rig.store.read, name),

    /** Every version that is served, in the order in which a poller gets them. */
    async versions(name = alpha) {
      const { key } = await rig.collection(name);
      const query = rig.store.read
        .selectFrom('ledger')
        .select('json')
        .where('collection', '=', key)
        .where('withheld', '=', 0);
      return (await query.orderBy('date_added').execute()).map((row) => JSON.parse(row.json));
    },

    /** What a poller holds in the end, of one type or all. */
    async live(type = undefined, name = alpha) {
      const newest = new Map((await rig.versions(name)).map((object) => [object.id, object]));
      return [...newest.values()].filter((object) => !object.revoked && (!type || object.type === type));
    },

    names: async (type, name = alpha) => (await rig.live(type, name)).map((object) => object.name).sort(),
    values: (name = alpha) => rig.names('indicator', name),
    named: async (wanted, name = alpha) =>
      (await rig.live(undefined, name)).find((object) => object.name === wanted),
    newest: async (id, name = alpha) => (await rig.versions(name)).findLast((object) => object.id === id),
    warnings: async () => (await listWarnings(rig.store.read)).map((warning) => warning.code).sort(),

    /** Valid STIX, nothing after a revocation, and no live object that refers to one that is not. */
    async expectSound(name = alpha) {
      const revoked = new Set();
      for (const object of await rig.versions(name)) {
        expect(checkObject(object)).toMatchObject({ ok: true, warnings: [] });
        expect(revoked.has(object.id)).toBe(false);
        if (object.revoked) revoked.add(object.id);
      }
      const live = await rig.live(undefined, name);
      const ids = new Set(live.map((object) => object.id));
      const references = live.flatMap((object) =>
        Object.entries(object).flatMap(([property, value]) => (/_refs?$/.test(property) ? value : [])),
      );
      expect(references.filter((id) => !ids.has(id))).toEqual([]);
    },
  };

  return rig;
}

/** Pull's settings as the configuration file has them. */
function asWritten(settings) {
  const units = { syncInterval: 'ms', reconcileInterval: 'ms', backfill: 'ms', extractionWait: 'ms' };
  return Object.fromEntries(
    Object.entries(settings).map(([name, value]) => [
      name.replace(/[A-Z]/g, '-$&').toLowerCase(),
      name === 'quotaReserve' ? `${value * 100}%` : units[name] ? value + units[name] : value,
    ]),
  );
}
