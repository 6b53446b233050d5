import { expect, test } from 'vitest';
import { address, pullScene, RECONCILED } from './rig.js';

test('no report is missed when the list ends its pages early, as the hub does with large ones', async () => {
  const rig = await pullScene();
  const change = (page) => ({ ...page, items: page.items.slice(0, 3), hasNext: page.items.length > 3 });
  rig.proxy.inject(
    { kind: 'rewrite', change },
    { match: /^GET \/1.3\/reports$/, times: Number.POSITIVE_INFINITY },
  );
  const values = Array.from({ length: 16 }, (_, index) => address(100 + index));
  for (const value of values.slice(0, 8)) await rig.submit(value);
  await rig.run();
  for (const value of values.slice(8)) await rig.submit(value);
  await rig.cycle();
  expect(await rig.values()).toEqual(values);
  await rig.run(RECONCILED);
  expect([await rig.values(), await rig.warnings()]).toEqual([values, []]);
});
