import { expect, onTestFinished, test } from 'vitest';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { address, pullScene } from './rig.js';

const MB = 2 ** 20;
const REPORTS = 12;

/** Records the bytes of reports' text that each transaction reads from the store or hands to it. */
function meter(store) {
  const totals = [];
  let writing = false;
  const { write } = store;
  store.write = (work) =>
    write((tx) => {
      totals.push(0);
      writing = true;
      return work(tx).finally(() => {
        writing = false;
      });
    });
  const executors = Object.getPrototypeOf(store.read.getExecutor());
  const { executeQuery } = Object.getPrototypeOf(executors);
  executors.executeQuery = async function (query, ...rest) {
    const result = await executeQuery.call(this, query, ...rest);
    for (const text of writing ? [...query.parameters, ...result.rows.map(Object.values)].flat() : [])
      if (typeof text === 'string' && text.length > MB) totals[totals.length - 1] += text.length;
    return result;
  };
  onTestFinished(() => void Reflect.deleteProperty(executors, 'executeQuery'));
  return totals;
}

test('no transaction takes on all of many large reports, and every one is served', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  const ids = [];
  for (let n = 0; n < REPORTS; n++) ids.push(await rig.submit(address(n)));
  // Added on the way, since the hub would take long to search it for values.
  const padded = (report) => ({ ...report, reportBody: `${report.reportBody} ${'~'.repeat(3 * MB)}` });
  const change = (page) => ({ ...page, items: page.items.map(padded) });
  rig.proxy.inject({ kind: 'rewrite', change }, { match: /^GET \/1.3\/reports$/, times: 1000 });
  rig.clock.advance(20 * MINUTE);
  const totals = meter(rig.store);
  await rig.run();
  rig.bridge.duties.pull.hurry('everything');
  await rig.run();
  expect(await rig.values()).toHaveLength(REPORTS);

  await rig.restart({ collections: { Alpha: { defaultTlp: 'green' } } });
  const republished = meter(rig.store);
  await rig.bridge.duties.publish.run();
  expect((await rig.versions()).filter(({ type }) => type === 'report')).toHaveLength(2 * REPORTS);
  for (const id of ids) await rig.analyst.remove(id);
  await rig.run(15 * MINUTE);
  expect(await rig.values()).toEqual([]);
  // A batch is 8 MB, which may be both read and written.
  for (const measured of [totals, republished]) {
    expect(Math.max(...measured)).toBeGreaterThan(3 * MB);
    expect(Math.max(...measured)).toBeLessThan(20 * MB);
  }
});
