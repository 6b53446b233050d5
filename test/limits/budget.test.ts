import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Budget, STALL_MS } from '../../src/access/budget.js';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

function ask(budget, caller, bytes = 10) {
  const transfer = {
    caller,
    movedAt: undefined,
    state: 'waits',
    cut: () => Object.assign(transfer, { state: 'cut' }),
  };
  void budget.claim(transfer, bytes).then((granted) => {
    transfer.state = granted ? 'holds' : 'refused';
    if (granted) transfer.movedAt = performance.now();
  });
  return transfer;
}

async function statesAfter(ms, transfers) {
  await vi.advanceTimersByTimeAsync(ms);
  return transfers.map(({ state }) => state).join(' ');
}

test('busy callers leave half for those that hold nothing', async () => {
  const budget = new Budget({ each: 20, total: 60 });
  const transfers = [...'aaabbcde'].map((caller) => ask(budget, caller));
  expect(await statesAfter(0, transfers)).toBe('holds holds waits holds waits holds holds holds');
});

test('callers take turns, however many requests one has waiting', async () => {
  const budget = new Budget({ each: 10, total: 10 });
  const transfers = [...'aaab'].map((caller) => ask(budget, caller));
  budget.release(transfers[0]);
  budget.release(transfers[1]);
  expect(await statesAfter(0, transfers.slice(2))).toBe('waits holds');
});

test('a transfer that moves, or waits for the server, keeps its room; a stalled one only while nobody needs it', async () => {
  const budget = new Budget({ each: 10, total: 20 });
  const [slow, working] = [ask(budget, 'a'), ask(budget, 'b')];
  expect(await statesAfter(10 * STALL_MS, [slow, working])).toBe('holds holds');

  working.movedAt = undefined;
  const all = [slow, working, ask(budget, 'a'), ask(budget, 'c')];
  for (let step = 0; step < 10; step++) {
    slow.movedAt = performance.now();
    expect(await statesAfter(STALL_MS / 2, all)).toBe('holds holds waits waits');
  }
  expect(await statesAfter(STALL_MS, all)).toBe('cut holds refused holds');
});

test("what is larger than a share goes through, and takes no other caller's", async () => {
  const budget = new Budget({ each: 10, total: 20 });
  const huge = ask(budget, 'a', 1000);
  budget.resize(huge, 1000);
  const [own, another] = [ask(budget, 'a'), ask(budget, 'b')];
  expect(await statesAfter(0, [huge, own, another])).toBe('holds waits holds');
  budget.release(huge);
  expect(await statesAfter(0, [own])).toBe('holds');
});
