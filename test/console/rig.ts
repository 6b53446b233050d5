import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { MINUTE } from '../../src/clock/duration.js';
import { readAudit } from '../../src/store/audit/audit.js';
import { manualClock } from '../support/clock.js';
import { startScene } from '../support/scene.js';

/** A hub with the enclaves Alpha and Beta, and a bridge behind the fault proxy, on a clock that the test moves. */
export async function consoleScene({
  settings = {},
  clock = manualClock(Date.now()),
  names = ['Alpha', 'Beta'],
} = {}) {
  const scene = await startScene({
    enclaves: names,
    client: { patient: false },
    logger: pino({ level: 'silent' }),
    settings: { backfill: '1d', ...settings },
    clock,
    // Several tests share one, and close it themselves.
    onEnd: () => undefined,
  });
  const { hub, proxy, analyst, bridgeUser, bridge } = scene;
  const [alpha, beta] = scene.ids;

  const rig = {
    clock,
    hub,
    proxy,
    alpha,
    beta,
    analyst,
    bridgeUser,
    bridge,
    operator: (options = {}, grants = ['*:read,write,manage']) =>
      bridge.account(grants, { operator: true, ...options }),
    submit(title, body, { enclave = alpha, tags = ['tlp:green'], ...fields } = {}) {
      clock.advance(1);
      return analyst.submit(enclave, { title, body, tags, ...fields });
    },
    /** Lets time pass, with a round of every duty at each step. */
    async run(rounds = 2, step = MINUTE) {
      for (let round = 0; round < rounds; round++) {
        clock.advance(step);
        await bridge.sync();
      }
    },
    close: scene.close,
    /** A report that a partner pushes to Alpha, and that the service turns down. */
    async refusedPush(partner, name, reason) {
      const refusal = { kind: 'reply', status: 400, body: { status: 400, message: reason } };
      const stop = proxy.inject(refusal, { match: 'upsert', times: Number.POSITIVE_INFINITY });
      // A member with a value would go on alone, and be a second failure.
      const member = stix('campaign', { name });
      const report = stix('report', { name, published: STAMP, object_refs: [member.id] });
      await partner.post(alpha, [member, report]);
      await rig.run(1);
      stop();
      return report;
    },
    /** Fills Beta and then empties it, which is held under the setting `mass-revocation: 20`. */
    async holdRevocation() {
      const ids = [];
      for (let n = 1; n <= 10; n++)
        ids.push(await rig.submit(`Scan ${n}`, `192.0.2.${n}`, { enclave: beta }));
      await rig.run();
      for (const id of ids) await analyst.remove(id);
      await rig.run(4, 3 * MINUTE);
    },
  };
  return rig;
}

const STAMP = '2026-01-01T00:00:00.000Z';

export function stix(type, properties) {
  return {
    type,
    spec_version: '2.1',
    id: `${type}--${randomUUID()}`,
    created: STAMP,
    modified: STAMP,
    ...properties,
  };
}

export function indicator(address, properties = {}) {
  const pattern = `[ipv4-addr:value = '${address}']`;
  return stix('indicator', { pattern, pattern_type: 'stix', valid_from: STAMP, ...properties });
}

export async function auditOf(bridge, query) {
  await bridge.access.audit.flush();
  const entries = [];
  for await (const entry of readAudit(bridge.store.read, query)) entries.push(entry);
  return entries;
}
