import { describe, expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { approveHeldRevocations, listHeldRevocations } from '../../src/store/facts/removals.js';
import { manualClock } from '../support/clock.js';
import { address, pullScene, RECONCILED } from './rig.js';

const [A, B] = ['203.0.113.7', '203.0.113.8'];
const CYCLES = 15 * MINUTE;

describe.each([
  ["the bridge's clock", false],
  ['a clock that the bridge shares with the service', true],
])('when %s has run two days ahead', (_, shared) => {
  async function start(options = {}) {
    const time = manualClock();
    let error = 0;
    const clock = { ...time, now: () => time.now() + error };
    const settings = { backfill: DAY, ...options.settings };
    const rig = await pullScene({ ...options, settings, clock, serviceClock: shared ? clock : time });
    const setError = (ms) => {
      error = ms;
    };
    return Object.assign(rig, { runAhead: () => setError(2 * DAY), putRight: () => setError(0) });
  }

  test.each([false, true])('a report that was being extracted arrives (restart: %s)', async (restart) => {
    const rig = await start();
    await rig.run();
    rig.runAhead();
    rig.hub.pauseExtraction();
    await rig.submit(A);
    await rig.run();
    expect(await rig.values()).toEqual([]);
    rig.putRight();
    await rig.hub.resumeExtraction();
    if (restart) await rig.restart();
    await rig.run(CYCLES);
    expect(await rig.values()).toEqual([A]);
  });

  test('a report that is never extracted waits no longer than usual', async () => {
    const rig = await start();
    await rig.run();
    rig.runAhead();
    rig.hub.pauseExtraction();
    await rig.submit(A, { title: 'Slow' });
    await rig.run();
    rig.putRight();
    await rig.run(20 * MINUTE);
    expect(await rig.names('report')).toEqual(['Slow']);
  });

  test('work that failed meanwhile is taken up again, with what was submitted', async () => {
    const rig = await start();
    await rig.run();
    rig.runAhead();
    const end = rig.proxy.outage('server-error');
    await rig.submit(A);
    await rig.run();
    end();
    rig.putRight();
    await rig.submit(B);
    await rig.run(CYCLES);
    expect(await rig.values()).toEqual([A, B]);
  });

  test('a deletion that was in doubt is confirmed, and so is a later one', async () => {
    const rig = await start();
    const early = await rig.submit(A);
    await rig.run();
    rig.runAhead();
    const late = await rig.submit(B);
    await rig.run(CYCLES);
    await rig.analyst.remove(early);
    rig.bridge.duties.pull.hurry('everything');
    await rig.run();
    expect(await rig.values()).toEqual([A, B]);
    rig.putRight();
    await rig.run(CYCLES);
    expect(await rig.values()).toEqual([B]);
    await rig.analyst.remove(late);
    await rig.run(RECONCILED);
    expect(await rig.values()).toEqual([]);
  });

  test('an enclave that was first met meanwhile is read', async () => {
    const rig = await start();
    rig.runAhead();
    await rig.run();
    rig.putRight();
    await rig.submit(A);
    await rig.run(CYCLES);
    expect(await rig.values()).toEqual([A]);
  });

  test('an approval given meanwhile does not cover the next mass revocation', async () => {
    const rig = await start({ settings: { massRevocation: 20 } });
    async function sweep(first) {
      const ids = [];
      for (let n = first; n < first + 10; n++) ids.push(await rig.submit(address(n)));
      await rig.run(CYCLES);
      for (const id of ids) await rig.analyst.remove(id);
      await rig.run(CYCLES);
      expect(await listHeldRevocations(rig.store.read)).toHaveLength(1);
    }
    await rig.run();
    rig.runAhead();
    await sweep(0);
    const { key } = await rig.collection();
    await rig.store.write((tx) => approveHeldRevocations(tx, key, rig.clock.now()));
    await rig.run();
    rig.putRight();
    await sweep(10);
    expect(await rig.values()).toHaveLength(10);
  });
});
