import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isJsonObject } from '../../stix/object.js';
import { parsePath } from '../../stix/pattern/parse.js';
import { TLP_LEVELS } from '../../stix/tlp.js';
import { tlpSpelledBy } from '../../stix/tlp-labels.js';
import { type Mappings, type ObservableType, pathKey, type Tables, upstreamKey } from './mappings.js';
import { MappingError, readTable, SHIPPED_FOLDER } from './table-file.js';

const TABLE_NAMES = [
  'indicator-types',
  'severity',
  'lifetimes',
  'tlp',
  'report-fields',
  'well-known',
] as const;
type TableName = (typeof TABLE_NAMES)[number];

/**
 * Loads the mapping tables. Each table that `folder` holds replaces the shipped one of that name, whole.
 * Throws a `MappingError` that names the file, the place in it and the reason.
 */
export function loadMappings(folder?: string): Mappings {
  const overrides = folder === undefined ? new Map<TableName, string>() : findOverrides(folder);
  const fileOf = (name: TableName): string => overrides.get(name) ?? join(SHIPPED_FOLDER, `${name}.json`);
  const read = <Table>(name: TableName): Table => readTable<Table>(name, fileOf(name));
  const tables: Tables = {
    indicatorTypes: read('indicator-types'),
    severity: read('severity'),
    lifetimes: read('lifetimes'),
    tlp: read('tlp'),
    reportFields: read('report-fields'),
    wellKnown: read('well-known'),
  };
  const indexes = indexTypes(fileOf('indicator-types'), tables.indicatorTypes);
  checkSeverity(fileOf('severity'), tables.severity);
  checkTlpTags(fileOf('tlp'), tables.tlp);
  // The shipped lifetimes may name types that the operator's own type table leaves out.
  if (overrides.has('lifetimes')) checkLifetimes(fileOf('lifetimes'), tables.lifetimes, indexes.typesByName);
  return { ...tables, ...indexes, digest: digestOf(tables) };
}

function findOverrides(folder: string): Map<TableName, string> {
  let entries: string[];
  try {
    entries = readdirSync(folder).sort();
  } catch (error) {
    throw new MappingError(folder, '', `cannot be read as a folder of tables: ${(error as Error).message}`);
  }
  const overrides = new Map<TableName, string>();
  for (const entry of entries) {
    if (!/^[^.].*\.(?:json|json\.txt|ya?ml)$/i.test(entry) || entry.endsWith('.schema.json')) continue;
    const file = join(folder, entry);
    // A misnamed table would otherwise be passed over, and the operator would believe it applied.
    const name = TABLE_NAMES.find((known) => `${known}.json` === entry.toLowerCase().replaceAll('_', '-'));
    if (!name)
      throw new MappingError(file, '', `is not a table; the tables are ${TABLE_NAMES.join('.json, ')}.json`);
    if (overrides.has(name)) throw new MappingError(file, '', `is the same table as ${overrides.get(name)}`);
    overrides.set(name, file);
  }
  return overrides;
}

function indexTypes(file: string, table: Tables['indicatorTypes']): Omit<Mappings, keyof Tables | 'digest'> {
  const typesByName = new Map<string, ObservableType>();
  const typesByUpstream = new Map<string, ObservableType[]>();
  const typesByPath = new Map<string, { type: ObservableType; decisive: boolean }[]>();
  for (const [row, type] of table.observables.entries()) {
    if (typesByName.has(type.name))
      throw new MappingError(file, `/observables/${row}/name`, `repeats "${type.name}"`);
    typesByName.set(type.name, type);
    const spellings = [...Object.values(type.upstream), ...(type.upstreamAliases ?? [])];
    for (const key of new Set(spellings.map(upstreamKey))) {
      typesByUpstream.set(key, [...(typesByUpstream.get(key) ?? []), type]);
    }
    const keyOf = (path: string, place: string): string =>
      readPath(file, `/observables/${row}/${place}`, path);
    const decisive = (type.decisivePaths ?? []).map((path, at) => keyOf(path, `decisivePaths/${at}`));
    const others = (type.otherPaths ?? []).map((path, at) => keyOf(path, `otherPaths/${at}`));
    for (const key of new Set([keyOf(type.path, 'path'), ...others, ...decisive])) {
      typesByPath.set(key, [...(typesByPath.get(key) ?? []), { type, decisive: decisive.includes(key) }]);
    }
  }
  const taken = new Set(typesByUpstream.keys());
  for (const [row, { upstream }] of table.entities.entries()) {
    for (const name of upstream) claim(taken, upstreamKey(name), file, `/entities/${row}/upstream`);
  }
  return { typesByName, typesByUpstream, typesByPath };
}

function readPath(file: string, place: string, path: string): string {
  try {
    return pathKey(parsePath(path));
  } catch (error) {
    throw new MappingError(file, place, `is not a STIX object path: ${(error as Error).message}`);
  }
}

function claim(taken: Set<string>, name: string, file: string, place: string): void {
  if (taken.has(name.toUpperCase())) throw new MappingError(file, place, `repeats "${name}"`);
  taken.add(name.toUpperCase());
}

function checkSeverity(file: string, { levels }: Tables['severity']): void {
  for (const field of ['severityLevel', 'priorityScore'] as const) {
    const taken = new Set<string>();
    for (const [row, level] of levels.entries())
      claim(taken, String(level[field]), file, `/levels/${row}/${field}`);
  }
}

function checkTlpTags(file: string, { tags }: Tables['tlp']): void {
  const taken = new Set<string>();
  for (const level of TLP_LEVELS) {
    for (const [at, tag] of tags[level].entries()) {
      claim(taken, tag, file, `/tags/${level}/${at}`);
      const stated = tlpSpelledBy(tag) ?? level;
      if (stated !== level) throw new MappingError(file, `/tags/${level}/${at}`, `always means ${stated}`);
    }
  }
}

function checkLifetimes(file: string, lifetimes: Tables['lifetimes'], types: Mappings['typesByName']): void {
  const unknown = Object.keys(lifetimes.types).find((name) => !types.has(name));
  if (unknown === undefined) return;
  throw new MappingError(
    file,
    `/types/${unknown}`,
    `is not an indicator type; they are ${[...types.keys()].join(', ')}`,
  );
}

/** Layout, key order and `$schema` change no output, so they do not change the digest. */
function digestOf({ wellKnown: _forViewsAlone, ...tables }: Tables): string {
  const canonical = JSON.stringify(tables, (key, value: unknown) => {
    if (key === '$schema') return undefined;
    return isJsonObject(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  });
  return createHash('sha256').update(canonical).digest('hex');
}
