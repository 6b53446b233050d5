import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { manualClock } from '../support/clock.js';
import { scratchFolder } from '../support/scratch.js';
import { indicator, report, withPattern } from './objects.js';
import { pushScene } from './rig.js';

async function startCommands() {
  const rig = await pushScene({ clock: manualClock(Date.now()) });
  return { rig, run: (...args) => runCli(args, { env: rig.env }) };
}

it('`import` takes a file as a POST would, and names what it refuses', async () => {
  const { rig, run } = await startCommands();
  const [member, broken] = [indicator('a.example.com'), withPattern('[oops')];
  const objects = [member, report([member])];
  const file = join(scratchFolder(), 'bundle.json');
  const bundle = JSON.stringify({ type: 'bundle', objects: [...objects, broken] }, null, 2);
  writeFileSync(file, `\uFEFF${bundle.replaceAll('\n', '\r\n')}`);

  const first = await run('import', file, rig.collection.alias, '--json');
  expect(first.code).toBe(3);
  expect(first.json()).toMatchObject({ pending_count: 2, failures: [{ id: broken.id }] });
  await rig.drain();
  expect(await rig.served()).toEqual(objects);
  expect(await rig.text()).toBe('a.example.com');

  expect(await run('import', file, 'nowhere')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(rig.collection.alias),
  });
  writeFileSync(file, '{\n  "objects": [,]\n}');
  expect(await run('import', file, rig.collection.id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('line 2, column 15'),
  });
});

it('`outbox` lists, retries and drops what the service refused', async () => {
  const { rig, run } = await startCommands();
  rig.proxy.inject(
    { kind: 'reply', status: 400, body: { message: 'Not today' } },
    { match: 'upsert', times: 2 },
  );
  const [kept, lost] = ['Kept', 'Lost'].map((name) => report([indicator('x')], { name }));
  await rig.push([kept, lost]);
  await rig.post([indicator('waiting.example.com')]);

  const { waiting, failures } = (await run('outbox', 'list', '--json')).json();
  expect(waiting).toMatchObject([{ account: 'partner', kind: 'batch' }]);
  const idOf = (object) => String(failures.find(({ objectIds }) => objectIds[0] === object.id).id);
  expect((await run('outbox', 'drop', idOf(kept), '999')).code).toBe(3);
  expect((await run('outbox', 'retry', idOf(kept))).code).toBe(0);
  await rig.drain();
  expect((await rig.reports()).map(({ title }) => title)).toEqual([
    expect.stringMatching(/^Indicators/),
    'Kept',
  ]);
  expect((await run('outbox', 'list')).stdout).toMatch(new RegExp(`Refused: 1.*${lost.id}.*Not today`, 's'));
  expect((await run('outbox', 'drop', '--all', '--json')).json()).toEqual({ dropped: [Number(idOf(lost))] });
});
