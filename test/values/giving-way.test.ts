import { setImmediate } from 'node:timers/promises';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { repeat } from '../../src/server/engine/loop.js';

test('a duty that is postponed at every turn still runs now and then, and at once when that stops', async () => {
  const stopping = new AbortController();
  const runs = [];
  let turn = 0;
  const clock = {
    now: () => 0,
    async sleep(_, waking) {
      await setImmediate();
      if (!waking) return;
      if (++turn < 45) loop.postpone();
      if (turn === 47) stopping.abort();
    },
  };
  const duty = { run: async () => void runs.push(turn), every: 500 };
  const loop = repeat('index', duty, { clock, logger: pino({ level: 'silent' }), signal: stopping.signal });
  await loop.ended;
  expect(runs).toEqual([0, 21, 42, 45, 46]);
});
