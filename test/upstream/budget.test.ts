import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Budget } from '../../src/service/client/budget.js';
import { manualClock } from '../support/clock.js';

const never = new AbortController().signal;

test('no minute holds more calls than the rate, however they are spaced', async () => {
  const gaps = fc.array(fc.oneof(fc.constant(0), fc.nat(1000), fc.nat(90_000)), {
    minLength: 80,
    maxLength: 200,
  });
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 60 }), gaps, async (rate, pauses) => {
      const clock = manualClock();
      const budget = new Budget(rate, clock, never);
      const times = [];
      for (const pause of pauses) {
        clock.advance(pause);
        await budget.take('pull');
        times.push(clock.now());
      }
      expect(times.slice(rate).filter((time, index) => time - times[index] <= 60_000)).toEqual([]);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('one lane alone gets nearly the whole rate, and no call waits long', async () => {
  const clock = manualClock();
  const budget = new Budget(60, clock, never);
  const start = clock.now();
  let longest = 0;
  for (let call = 0; call < 600; call++) {
    const asked = clock.now();
    await budget.take('pull');
    longest = Math.max(longest, clock.now() - asked);
  }
  expect(clock.now() - start).toBeLessThanOrEqual(10 * 60_000);
  expect(longest).toBeLessThanOrEqual(17_000);
});

test('delivery takes turns with a backfill that queued first', async () => {
  const budget = new Budget(60, manualClock(), never);
  for (let call = 0; call < 60; call++) await budget.take('pull');
  const order = [];
  const queue = (lane, count) =>
    Array.from({ length: count }, () => budget.take(lane).then(() => order.push(lane)));
  await Promise.all([...queue('pull', 200), ...queue('delivery', 3)]);
  expect(order.slice(0, 7)).toEqual(['pull', 'delivery', 'pull', 'delivery', 'pull', 'delivery', 'pull']);
  expect(order).toHaveLength(203);
});

test('a rate of 0 never waits, but still honours a pause', async () => {
  const clock = manualClock(0);
  const budget = new Budget(0, clock, never);
  for (let call = 0; call < 1000; call++) await budget.take('pull');
  expect(clock.now()).toBe(0);
  budget.pause(5000);
  await budget.take('delivery');
  expect(clock.now()).toBe(5000);
});

test('a clock that steps back a day does not stop calls for a day', async () => {
  const clock = manualClock();
  const budget = new Budget(1, clock, never);
  await budget.take('pull');
  clock.advance(-86_400_000);
  const before = clock.now();
  await budget.take('pull');
  expect(clock.now() - before).toBe(61_000);
});

test('shutdown releases everyone who waits', async () => {
  const stop = new AbortController();
  const budget = new Budget(1, manualClock(), stop.signal);
  await budget.take('pull');
  stop.abort();
  const results = await Promise.allSettled([budget.take('pull'), budget.take('delivery')]);
  expect(results.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
});
