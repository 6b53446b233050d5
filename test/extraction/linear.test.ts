import { expect, test } from 'vitest';
import { extract } from '../../src/hub/extraction/extract.js';
import { AWKWARD_TEXTS } from '../hub/awkward-texts.js';

// No speed is asserted, only how the cost grows: CPU time for a text against that for one a sixteenth as long.
const [SHORT, LONG] = [1000, 16_000];
/** Linear growth gives about 1, and quadratic growth 16. */
const MOST_GROWTH = 5;

/** The least of a few tries, since the collector and the compiler can only add to it. */
async function costPerCharacter(read, text, tries) {
  let least = Infinity;
  for (let attempt = 0; attempt < tries; attempt++) {
    const start = process.cpuUsage();
    let length = 0;
    for (; length < LONG; length += text.length) await read(text);
    const { user, system } = process.cpuUsage(start);
    least = Math.min(least, (user + system) / length);
  }
  return least;
}

async function isLinear(read, textOf, [short, long]) {
  for (const tries of [1, 3, 5]) {
    const base = Math.max(await costPerCharacter(read, textOf(short), tries + 1), 0.05);
    if ((await costPerCharacter(read, textOf(long), tries)) / base < MOST_GROWTH) return true;
  }
  return false;
}

const read = (text) => extract(text, new Map());

test.each(Object.entries(AWKWARD_TEXTS))('time grows no faster than the text: %s', async (_, textOf) => {
  expect(await isLinear(read, textOf, [SHORT, LONG]), 'within a line').toBe(true);
  expect(await isLinear(read, textOf, [LONG / 4, 4 * LONG]), 'across lines').toBe(true);
});

test('the measure fails a pattern that backtracks', async () => {
  const careless = (text) => /a+b/.test(text);
  expect(await isLinear(careless, (length) => 'a'.repeat(length), [400, 6400])).toBe(false);
});
