import { isoTime, number, span } from '../../formats/words.js';
import type { SourceState, StoredSource } from '../../store/sources/sources.js';
import { listStoredSources } from '../../store/sources/sources.js';
import type { Db } from '../../store/store.js';

/** A source as `status` and the metrics see it. It holds no URL. */
export interface SourceHealth
  extends Pick<SourceState, 'polledAt' | 'succeededAt' | 'changedAt' | 'failure' | 'held' | 'notes'> {
  readonly name: string;
  /** `held`: a sharp shrinkage waits for approval. `stale`: it answers, and has not changed for long. */
  readonly health: 'new' | 'ok' | 'failing' | 'held' | 'stale' | 'removing';
  readonly dueAt: number | null;
}

export function healthOf({ name, state, dueAt, removedAt, definition }: StoredSource): SourceHealth {
  const { polledAt, succeededAt, changedAt, failure, held, notes } = state;
  let health: SourceHealth['health'] = 'ok';
  if (failure) health = 'failing';
  else if (removedAt !== null) health = 'removing';
  else if (held) health = 'held';
  else if (succeededAt === null) health = 'new';
  else if (succeededAt - (changedAt ?? definition.addedAt) > definition.staleAfter) health = 'stale';
  return { name, health, polledAt, succeededAt, changedAt, dueAt, failure, held, notes };
}

export async function readSourceHealth(db: Db): Promise<SourceHealth[]> {
  return (await listStoredSources(db)).filter(({ dueAt }) => dueAt !== null).map(healthOf);
}

export function describeShrinkage({ gone, listed }: NonNullable<SourceState['held']>): string {
  return `It now lists ${number(listed)}, and the ${number(gone)} that it lacks are still served.`;
}

export interface SourceProblem {
  readonly code: `source-${'failing' | 'shrunk' | 'stale'}`;
  readonly severity: 'warning';
  readonly summary: string;
  readonly advice: string;
  readonly cause?: string;
}

export function* sourceProblems(sources: readonly SourceHealth[], now: number): Generator<SourceProblem> {
  const severity = 'warning';
  for (const { name, health, failure, held, changedAt } of sources) {
    if (failure)
      yield {
        code: 'source-failing',
        severity,
        summary: `The source ${name} has been failing for ${span(now - failure.since)}`,
        advice: `Its values are served until they expire. The bridge keeps trying; to try now: source poll ${name}`,
        cause: failure.message,
      };
    if (held)
      yield {
        code: 'source-shrunk',
        severity,
        summary: `The source ${name} has shrunk sharply, which waits for approval`,
        advice: `${describeShrinkage(held)} If that is right: source approve ${name}`,
      };
    if (health === 'stale')
      yield {
        code: 'source-stale',
        severity,
        summary: `The source ${name} answers, but ${changedAt === null ? 'has never given anything' : `has not changed for ${span(now - changedAt)}`}`,
        advice: 'Ask whether it is still kept up. If it changes seldom, raise its --stale-after.',
      };
  }
}

/** Its times as JSON output has them. */
export function timesOf({ polledAt, succeededAt, changedAt, dueAt, failure, held }: SourceHealth): object {
  return {
    ...{ polledAt: isoTime(polledAt), succeededAt: isoTime(succeededAt) },
    ...{ changedAt: isoTime(changedAt), dueAt: isoTime(dueAt) },
    failure: failure && { ...failure, since: isoTime(failure.since) },
    held: held && { ...held, since: isoTime(held.since) },
  };
}
