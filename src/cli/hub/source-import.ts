import { parse } from 'node:path';
import { UserError } from '../../errors/user-error.js';
import { SEVERITY_WORDS } from '../../formats/feeds/scores.js';
import { findSource, listSources } from '../../hub/admin/sources.js';
import type { HubDb } from '../../hub/db/database.js';
import { type Feed, type HubFeedOptions, readFeed } from '../../hub/feeds/feed.js';
import { type ImportOptions, importFeed } from '../../hub/feeds/import.js';
import { columns } from '../command.js';
import { EXIT } from '../exit.js';
import { readInput } from '../input.js';
import type { Outcome } from './action.js';

const LARGEST_FILE_MB = 100;
const REJECTIONS_SHOWN = 20;

export type ImportFlags = HubFeedOptions & ImportOptions & { name?: string; dryRun?: boolean };

const wordOf = (severity: number | undefined): string => SEVERITY_WORDS[severity ?? -1] ?? 'unknown';

function rejections({ rejected }: Feed): string[] {
  const lines = rejected.slice(0, REJECTIONS_SHOWN).map(({ place, reason }) => `  ${place}: ${reason}`);
  return rejected.length > lines.length ? [...lines, `  and ${rejected.length - lines.length} more`] : lines;
}

function preview({ entries }: Feed): Outcome {
  const day = (time: number | undefined): string => (time === undefined ? '' : new Date(time).toISOString());
  const rows = entries.map(({ type, value, statement }) => [
    type,
    value,
    wordOf(statement.severity),
    day(statement.firstSeen),
    day(statement.lastSeen),
  ]);
  return [
    entries.map(({ statement, ...entity }) => ({
      ...entity,
      ...statement,
      severity: wordOf(statement.severity),
    })),
    columns([['TYPE', 'VALUE', 'SEVERITY', 'FIRST SEEN', 'LAST SEEN'], ...rows]),
  ];
}

export async function importFile(db: HubDb, file: string, flags: ImportFlags): Promise<Outcome> {
  if (file === '-' && !flags.name) throw new UserError('Give --name with standard input.', 'invalid');
  const name = flags.name ?? parse(file).name;
  // A small file of low scores out of 100 would look like severities, so a source keeps its scale.
  const known = flags.scale ?? findSource(db, name)?.scale ?? undefined;
  const feed = readFeed(
    db,
    await readInput(file, LARGEST_FILE_MB * 2 ** 20, 'Split it.').catch((error: Error) => {
      throw new UserError(error.message, 'invalid');
    }),
    { ...flags, scale: known },
  );
  const { entries, rejected } = feed;
  if (entries.length === 0) {
    throw new UserError(['No row can be imported:', ...rejections(feed)].join('\n'), 'invalid');
  }
  const severities = Object.fromEntries(SEVERITY_WORDS.map((word) => [word, 0]));
  for (const { statement } of entries) {
    const word = wordOf(statement.severity);
    severities[word] = (severities[word] ?? 0) + 1;
  }
  const reading = { columns: feed.columns, scale: feed.scale ?? null, severities, rejected };
  const pairs = (record: object, show: (key: string, value: unknown) => string): string =>
    Object.entries(record)
      .map(([key, value]) => show(key, value))
      .join(', ');
  const notes = [
    `Columns: ${pairs(feed.columns, (field, header) => `${field}=${header}`)}.`,
    `Severities: ${pairs(severities, (word, count) => `${count} ${word}`)}.`,
    ...(feed.scale === undefined
      ? []
      : [`Numbers were read on a scale of 0 to ${feed.scale}; --scale changes that.`]),
    ...(rejected.length > 0 ? [`Rows rejected: ${rejected.length}`, ...rejections(feed)] : []),
  ];
  if (rejected.length > 0) process.exitCode = EXIT.negative;
  if (flags.dryRun) {
    const [listed, lines] = preview(feed);
    return [{ entries: listed, ...reading }, [lines, notes, 'Nothing was stored.'].flat()];
  }
  const { source, withdrawn } = await importFeed(db, name, feed, flags);
  const enclaveId = listSources(db).find(({ key }) => key === source.key)?.enclaveId;
  if (flags.replace) {
    notes.push(
      rejected.length > 0 ? 'Nothing was withdrawn, since rows were rejected.' : `Withdrawn: ${withdrawn}.`,
    );
  }
  return [
    { source: source.name, enclaveId, imported: entries.length, withdrawn, ...reading },
    [`Imported ${entries.length} values into the source ${source.name}, in enclave ${enclaveId}.`, ...notes],
  ];
}
