import { MINUTE, SECOND } from '../../clock/duration.js';
import { type PullState, readWholePullState, updatePullState } from '../../store/sync/state.js';
import { UpstreamError } from '../client/error.js';
import type { Job, Sync } from './sync.js';

/** This many failures in a row, of any jobs, are an outage. */
const OUTAGE_FAILURES = 3;

/** Says when a job may run, given the quota and its failures, and runs its steps. */
export class Schedule {
  readonly #sync: Sync;
  readonly #backoffs = new Map<string, { failures: number; until: number }>();
  readonly #hurried = new Set<string>();
  #state: PullState | undefined;
  #failuresInARow = 0;
  #pausedUntil = 0;
  #quotaSpentUntil = 0;

  constructor(sync: Sync) {
    this.#sync = sync;
  }

  /** Makes the next run of recurring jobs due at once. */
  hurry(jobs: readonly Job[]): void {
    for (const { name } of jobs) this.#hurried.add(name);
  }

  /** Ends every backoff and pause, for when the clock that they were set by proves wrong. */
  endWaits(): void {
    this.#backoffs.clear();
    this.#pausedUntil = 0;
    this.#quotaSpentUntil = 0;
  }

  /** Pull's positions as they were after the last step, or at the last `refresh`. */
  async state(): Promise<PullState> {
    this.#state ??= await readWholePullState(this.#sync.store.read);
    return this.#state;
  }

  /** For when something other than a step may have changed the positions. */
  refresh(): void {
    this.#state = undefined;
  }

  async readyAt(job: Job): Promise<number | undefined> {
    const { allowance, clock } = this.#sync;
    const dueAt = await job.dueAt(await this.state());
    if (dueAt === undefined) return undefined;
    const waits = [this.#backoffs.get(job.name)?.until ?? 0, this.#pausedUntil];
    if (job.lane !== 'free') waits.push(this.#quotaSpentUntil, allowance.affordableAt(job.lane, clock.now()));
    return Math.max(this.#hurried.has(job.name) ? 0 : dueAt, ...waits);
  }

  async isReady(job: Job): Promise<boolean> {
    return ((await this.readyAt(job)) ?? Number.POSITIVE_INFINITY) <= this.#sync.clock.now();
  }

  /** A failure of the service is recorded and backed off from. Any other is too, and then thrown. */
  async run(job: Job): Promise<void> {
    this.refresh();
    // Before the step, since a job that is hurried meanwhile may have looked too early.
    const wasHurried = this.#hurried.delete(job.name);
    try {
      await job.step();
    } catch (error) {
      if (wasHurried) this.#hurried.add(job.name);
      if (error instanceof UpstreamError && error.reason === 'aborted') return this.#pause(SECOND);
      await this.#fail(job, error as Error);
      if (error instanceof UpstreamError) return;
      throw error;
    }
    this.#backoffs.delete(job.name);
    await this.forgive([job.name]);
  }

  /** Any answer from the service ends an outage. */
  answered(): void {
    this.#failuresInARow = 0;
  }

  /** Clears the recorded failures of these jobs. */
  async forgive(names: readonly string[]): Promise<void> {
    const { store, logger } = this.#sync;
    const { failures } = await this.state();
    const mended = names.filter((name) => Object.hasOwn(failures, name));
    if (mended.length === 0) return;
    this.refresh();
    logger.info({ jobs: mended }, 'sync works again');
    await store.write((tx) =>
      updatePullState(tx, 'failures', (all) =>
        Object.fromEntries(Object.entries(all).filter(([name]) => !mended.includes(name))),
      ),
    );
  }

  async #fail({ name, lane }: Job, error: Error): Promise<void> {
    const { store, clock, logger, settings, allowance } = this.#sync;
    const now = clock.now();
    const first = Math.min(SECOND, settings.syncInterval);
    const longest = Math.max(
      Math.min(5 * settings.syncInterval, 5 * MINUTE),
      allowance.interval('listing', 1, now),
    );
    const failures = (this.#backoffs.get(name)?.failures ?? 0) + 1;
    const waitMs = error instanceof UpstreamError ? error.waitMs : undefined;
    this.#backoffs.set(name, {
      failures,
      until: now + Math.max(waitMs ?? 0, Math.min(first * 4 ** (failures - 1), longest)),
    });
    if (waitMs !== undefined && lane !== 'free') this.#quotaSpentUntil = now + waitMs;
    else if (++this.#failuresInARow >= OUTAGE_FAILURES)
      this.#pause(Math.min(first * 2 ** (this.#failuresInARow - OUTAGE_FAILURES), settings.syncInterval));

    logger[failures === 1 ? 'warn' : 'debug']({ job: name }, `sync failed: ${error.message}`);
    await store.write((tx) =>
      updatePullState(tx, 'failures', (all) => ({
        ...all,
        [name]: { since: all[name]?.since ?? now, at: now, message: error.message },
      })),
    );
  }

  #pause(ms: number): void {
    this.#pausedUntil = this.#sync.clock.now() + ms;
  }
}
