import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, expect, test, vi } from 'vitest';
import { seededRandom } from '../support/random.js';
import { chooseConditions } from './conditions.js';
import { playExchange } from './exchange.js';
import { playHistory } from './history.js';

const QUICK = 12;
const first = Number(process.env.MODEL_SEED ?? 1);
const histories = Number(process.env.MODEL_HISTORIES ?? (process.env.MODEL_SEED ? 1 : QUICK));
const seedsFrom = (start, length) => Array.from({ length }, (_, at) => start + at);

// The hub's ids decide the order of ties and of queued work, so they follow the seed too.
const ids = vi.hoisted(() => ({ random: undefined }));
vi.mock('node:crypto', async (original) => ({
  ...(await original()),
  randomUUID: () =>
    'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () => ids.random.between(0, 15).toString(16)),
}));

const totals = {};
afterAll(() => {
  if (process.env.MODEL_HISTORIES) console.info(JSON.stringify(totals));
});

async function check(play, seed) {
  ids.random = seededRandom(~seed);
  const { violations, conditions, log, counts } = await play(seed);
  for (const [name, count] of Object.entries({ [play.name]: 1, ...counts }))
    totals[name] = (totals[name] ?? 0) + (count ?? 0);

  const file = join(tmpdir(), `enclave-bridge-${play.name}-${seed}.log`);
  if (violations.length > 0)
    writeFileSync(
      file,
      [
        inspect(conditions, { breakLength: Number.POSITIVE_INFINITY, compact: true }),
        ...log,
        ...violations,
      ].join('\n'),
    );
  expect(violations.slice(0, 5), `Repeat it with MODEL_SEED=${seed}. Its log is ${file}`).toEqual([]);
}

const seeds = seedsFrom(first, histories);
test.each(seeds)('history %i leaves every poller with the live state', (seed) => check(playHistory, seed));
test.each(seeds)('exchange %i gives one answer for each value', (seed) => check(playExchange, seed));

test('the quick run has each unknown of the service both ways', () => {
  const chosen = seedsFrom(1, QUICK).map((seed) => {
    const { variant, ...rest } = chooseConditions(seededRandom(seed));
    return { ...variant, ...rest };
  });
  const constant = Object.keys(chosen[0]).filter((name) =>
    chosen.every((each) => each[name] === chosen[0][name]),
  );
  expect(constant).toEqual([]);
});
