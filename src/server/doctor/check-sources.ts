import { ago } from '../../formats/words.js';
import { healthOf, sourceProblems } from '../../operations/sources/health.js';
import { loadCredentials } from '../../sources/credentials.js';
import { sourceSettings } from '../../sources/source.js';
import { listStoredSources } from '../../store/sources/sources.js';
import type { Db } from '../../store/store.js';
import type { Diagnosis } from './diagnosis.js';

/** How each source's polls have gone, and whether its secret and certificates can be read here. No source is called. */
export async function checkSources(db: Db, now: number): Promise<Diagnosis[]> {
  const findings: Diagnosis[] = [];
  for (const source of (await listStoredSources(db)).filter(({ removedAt }) => removedAt === null)) {
    const check = `source ${source.name}`;
    const health = healthOf(source);
    const own = [...sourceProblems([health], now)].map(
      ({ summary, advice, cause }): Diagnosis => ({
        check,
        result: 'warning',
        detail: cause ? `${summary}: ${cause}` : summary,
        remedy: advice,
      }),
    );
    await loadCredentials(sourceSettings.parse(source.definition.parsed), process.env).catch(
      ({ message }: Error) =>
        own.push({
          check,
          result: 'warning',
          detail: message,
          remedy: 'The server needs it at each poll, as does `source poll`.',
        }),
    );
    findings.push(
      ...(own.length > 0
        ? own
        : [{ check, result: 'ok' as const, detail: `last read ${ago(health.succeededAt, now)}` }]),
    );
  }
  return findings;
}
