import { setTimeout as delay } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { taxiiClient } from '../support/bridge.js';
import { spawnServer, upstreamVariables } from '../support/cli.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { startHub } from '../support/hub.js';
import { seededRandom } from '../support/random.js';
import { scratchFolder } from '../support/scratch.js';
import { restlessPartner } from './partner.js';
import { pushScene } from './rig.js';

// PUSH_SEEDS=200 runs many more.
const seeds = Array.from({ length: Number(process.env.PUSH_SEEDS ?? 3) }, (_, n) => n + 1);

it.each(seeds)(
  'each report ends upstream once, at its newest, through faults and crashes (seed %i)',
  async (seed) => {
    const random = seededRandom(seed);
    const rig = await pushScene();
    const partner = restlessPartner(random);
    rig.proxy.injectAtRandom({ seed, rate: 0.25 });
    const statuses = [];
    for (let request = 0; request < 25; request++) {
      rig.clock.advance(random.pick([0, 100, 3000, 20_000]));
      if (random.chance(0.3)) rig.crashAfter(random.between(0, 6));
      const delivering = rig.deliver();
      if (random.chance(0.5)) await delivering;
      else await delay(random.between(0, 10));
      statuses.push(await rig.post(partner.next()));
      await delivering;
    }
    statuses.push(await rig.post(partner.rest()));
    await rig.drain();

    partner.expectDelivered(await rig.reports());
    for (const status of statuses) {
      expect(await rig.status(status)).toMatchObject({ status: 'complete', failure_count: 0 });
    }
  },
);

it('does so when the real process is killed in the middle of its upstream writes', async () => {
  const random = seededRandom(7);
  const hub = await startHub();
  const proxy = await startFaultProxy(hub.url);
  const id = hub.addEnclave('Exchange');
  const user = hub.addUser([id]);
  const args = ['serve', '--data-dir', scratchFolder(), '--batch-quiet', '50ms', '--upstream-rate', '0'];
  const env = upstreamVariables(proxy, user);
  let server = await spawnServer([...args, '--backfill', '1d'], { env });
  onTestFinished(async () => {
    await server.stop('SIGKILL');
    await proxy.close();
    await hub.close();
  });
  const { account } = server;
  const client = () => taxiiClient(server.url, account);
  const eventually = (check) => vi.waitFor(check, { timeout: 100_000, interval: 100 });
  await eventually(async () => expect(await client().collections()).toHaveLength(1));

  let writesToLive = Number.POSITIVE_INFINITY;
  // The hub acts on the fatal write, and nobody hears its answer.
  proxy.inject('drop', {
    match: ({ writes }) => writes && writesToLive-- === 0 && server.child.kill('SIGKILL'),
    times: Number.POSITIVE_INFINITY,
  });
  proxy.injectAtRandom({
    seed: 7,
    rate: 0.2,
    faults: ['drop', 'delay', 'repeat'],
    match: ({ writes }) => writes,
  });

  const partner = restlessPartner(random);
  const statuses = [];
  for (let life = 0; life < 3; life++) {
    writesToLive = random.between(1, 8);
    let unanswered: object[] | undefined;
    while (!unanswered) {
      const objects = partner.next();
      const status = await client()
        .post(id, objects)
        .catch(() => undefined);
      if (status) statuses.push(status);
      else unanswered = objects;
      await delay(100);
    }
    expect(server.child.killed).toBe(true);
    await server.ended;
    server = await spawnServer(args, { env });
    statuses.push(await client().post(id, unanswered));
  }
  statuses.push(await client().post(id, partner.rest()));

  for (const { id: statusId } of statuses) {
    await eventually(async () =>
      expect(await client().status(statusId)).toMatchObject({ status: 'complete', failure_count: 0 }),
    );
  }
  // A member's removal from a batch is no part of any status.
  await eventually(async () =>
    partner.expectDelivered((await user.reports(id)).map((held) => ({ ...held, body: held.reportBody }))),
  );
});
