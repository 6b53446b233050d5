import type { Command } from 'commander';
import { closest } from 'fastest-levenshtein';
import { loadMappings } from '../../mapping/tables/load.js';
import type { StixObject } from '../../stix/object.js';
import { type TlpLevel, tlpOfRank, tlpRank } from '../../stix/tlp.js';
import type { Collection } from '../../store/collections.js';
import { readVersions, type StoredVersion } from '../../store/ledger/lookup.js';
import { readManifestPage } from '../../store/ledger/page.js';
import type { LedgerQuery } from '../../store/ledger/query.js';
import type { Db } from '../../store/store.js';
import { readSnapshot } from '../../store/transfer/snapshot.js';
import { print, printable, settingsOf } from '../command.js';
import { withExistingStore } from '../existing-store.js';
import { CommandError, EXIT } from '../exit.js';
import { namedCollection } from '../named-collection.js';
import type { Settings } from '../settings/table.js';
import type { ExportFlags } from './export-command.js';
import { bundleFormat, csvFormat, type Format, type Status, statusOf } from './export-formats.js';
import { writeWhole } from './files.js';

const OBJECTS_AT_ONCE = 500;

type Reason = Exclude<Status, 'active'> | 'low-confidence' | 'no-single-value';

interface Summary {
  collection: string;
  format: string;
  /** Objects in a bundle, rows in CSV. */
  written: number;
  strictestTlp: TlpLevel | null;
  /** Among those written. */
  inactive: Partial<Record<Status, number>>;
  leftOut: Partial<Record<Reason, number>>;
}

export async function exportCollection(command: Command, name: string, flags: ExportFlags): Promise<void> {
  const output = flags.output === '-' ? undefined : flags.output;
  const formatName = flags.format ?? (/\.csv$/i.test(output ?? '') ? 'csv' : 'bundle');
  const activeOnly = flags.activeOnly ?? (formatName === 'csv' && !flags.includeInactive);
  const format =
    formatName === 'csv' ? checkedCsv(settingsOf(command), flags.type) : bundleFormat(flags.type);

  // One snapshot, so that a value revoked meanwhile is neither listed twice nor missed.
  const summary = await withExistingStore(command, (store) =>
    readSnapshot(store, async (db) => {
      const collection = await namedCollection(db, name);
      const counts: Summary = {
        collection: collection.alias,
        format: formatName,
        written: 0,
        strictestTlp: null,
        inactive: {},
        leftOut: {},
      };
      const entries = entriesOf(db, collection, format, { ...flags, activeOnly }, counts);
      await writeWhole(output, format.frame(entries));
      return counts;
    }),
  );

  const lines = describe(summary, format.unit);
  if (output) print(command, summary, lines);
  else console.error(command.getOptionValue('json') ? JSON.stringify(summary) : printable(lines.join('\n')));
  if (summary.written === 0) process.exitCode = EXIT.negative;
}

async function* entriesOf(
  db: Db,
  { key, settings: { defaultTlp } }: Collection,
  format: Format,
  { maxTlp: ceiling = 'red', minConfidence = 0, activeOnly }: ExportFlags,
  summary: Summary,
): AsyncGenerator<string[]> {
  const now = Date.now();
  const query = { collection: key, ceiling, defaultTlp, versions: ['last'], types: format.types };

  function take({ json, tlpRank: rank }: StoredVersion): string[] {
    const object: StixObject = JSON.parse(json);
    const status = statusOf(object, now);
    const tlp = rank === null ? defaultTlp : tlpOfRank(rank);
    const entries = format.entriesOf({ object, json, tlp, status });
    const leave = (reason: Reason): [] => {
      summary.leftOut[reason] = (summary.leftOut[reason] ?? 0) + (entries?.length ?? 1);
      return [];
    };
    if (!entries) return leave('no-single-value');
    if (entries.length === 0) return entries;
    if (activeOnly && status !== 'active') return leave(status);
    // Whoever took an earlier export needs a revocation, whatever its confidence has become.
    const judged = object.type === 'indicator' && status !== 'revoked';
    if (judged && !(Number(object.confidence ?? 0) >= minConfidence)) return leave('low-confidence');

    summary.written += entries.length;
    if (status !== 'active') summary.inactive[status] = (summary.inactive[status] ?? 0) + entries.length;
    if (!summary.strictestTlp || tlpRank(tlp) > tlpRank(summary.strictestTlp)) summary.strictestTlp = tlp;
    return entries;
  }

  for await (const versions of versionsOf(db, query)) yield versions.flatMap(take);
}

async function* versionsOf(db: Db, query: LedgerQuery): AsyncGenerator<StoredVersion[]> {
  for (let after = 0; ; ) {
    const page = await readManifestPage(db, query, { after, limit: OBJECTS_AT_ONCE });
    if (!page) return;
    yield readVersions(
      db,
      page.content.map(({ dateAdded }) => dateAdded),
    );
    after = page.last;
  }
}

function checkedCsv(settings: Settings, types: string[] | undefined): Format {
  const mappings = loadMappings(settings.mappings);
  const known = [...mappings.typesByName.keys()];
  const unknown = types?.find((type) => !known.includes(type));
  if (unknown === undefined) return csvFormat(mappings, types);
  throw new CommandError(
    `No type of value is named ${JSON.stringify(unknown)}; did you mean "${closest(unknown, known)}"? There are: ${known.join(', ')}.`,
    EXIT.usage,
  );
}

function describe({ collection, written, strictestTlp, inactive, leftOut }: Summary, unit: string): string[] {
  const listed = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([reason, count]) => `${count} ${reason.replaceAll('-', ' ').replace(/^(low|no) /, 'with $1 ')}`)
      .join(', ');
  const marking = strictestTlp ? `, marked up to TLP:${strictestTlp.toUpperCase()}` : '';
  return [
    `Wrote ${written} ${written === 1 ? unit.slice(0, -1) : unit} of ${collection}${marking}.`,
    listed(inactive) && `Among them, and not to be blocked: ${listed(inactive)}.`,
    listed(leftOut) && `Left out: ${listed(leftOut)}.`,
  ].filter(Boolean);
}
