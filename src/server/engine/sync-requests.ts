import type { Upstream } from '../../service/client/client.js';
import type { Pull } from '../../service/pull/pull.js';
import type { Store } from '../../store/store.js';
import { readSyncRequests, updateSyncRequests } from '../../store/sync/requests.js';
import type { Duty } from './loop.js';

const STAGES = ['pull', 'views'] as const;
type Stage = (typeof STAGES)[number];

/** Answers `sync`. A request is done when pull, and then the views, have each had a whole round since it came. */
export function answerSyncRequests(
  { store, upstream, wake }: { store: Store; upstream: Upstream; wake(duty: Stage): void },
  hurry: Pull['hurry'],
): { take(): Promise<void>; staged(stage: Stage, run: Duty['run']): Duty['run'] } {
  let current: { number: number; stage: Stage; calls: number } | undefined;
  upstream.onCall(() => current && current.calls++);
  return {
    async take(): Promise<void> {
      const { asked, reconcile, done } = await readSyncRequests(store.read);
      if (asked === (current?.number ?? done)) return;
      await store.write((tx) => updateSyncRequests(tx, { taken: asked }));
      hurry(reconcile > (current?.number ?? done) ? 'everything' : 'news');
      current = { number: asked, stage: 'pull', calls: 0 };
      wake('pull');
    },
    staged: (stage, run) => async (signal) => {
      const request = current?.stage === stage ? current : undefined;
      const next = await run(signal);
      if (!request || request !== current || signal?.aborted) return next;
      const following = STAGES[STAGES.indexOf(stage) + 1];
      if (following) {
        request.stage = following;
        wake(following);
        return next;
      }
      await store.write((tx) => updateSyncRequests(tx, { done: request.number, calls: request.calls }));
      if (current === request) current = undefined;
      return next;
    },
  };
}
