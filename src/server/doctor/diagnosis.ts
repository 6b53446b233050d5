import { describeFailure } from '../failure.js';

/** What one of the doctor's checks found. */
export interface Diagnosis {
  readonly check: string;
  /** With a `warning` the bridge works but does less; with a `failure` it does not do its job. */
  readonly result: 'ok' | 'warning' | 'failure' | 'skipped';
  readonly detail: string;
  readonly remedy?: string;
}

export type Report = (finding: Diagnosis) => void;

/** Runs a check, and reports an error that it throws as its failure. */
export async function attempt<T>(
  report: Report,
  check: string,
  remedy: string,
  work: () => T | Promise<T>,
): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    report({ check, result: 'failure', detail: describeFailure(error).message, remedy });
    return undefined;
  }
}
