import { onTestFinished } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { manualClock } from '../support/clock.js';
import { startScene } from '../support/scene.js';

/** An enclave in a real hub, a bridge that has met it, an analyst on one side and a partner on the other. */
export async function bridgedEnclave({
  clock = manualClock(),
  settings = {},
  others = [],
  onEnd = onTestFinished,
} = {}) {
  const {
    hub,
    bridge,
    analyst,
    ids: [id, ...otherIds],
  } = await startScene({
    enclaves: ['Phishing', ...others],
    settings: { 'reconcile-interval': '1h', ...settings },
    clock,
    onEnd,
  });
  await bridge.sync();
  return {
    clock,
    hub,
    bridge,
    id,
    otherIds,
    analyst,
    client: await bridge.account(),
    /** Lets enough time pass for every duty to be due, and does them. */
    async catchUp() {
      clock.advance(2 * HOUR);
      await bridge.sync();
      await hub.settled();
    },
  };
}
