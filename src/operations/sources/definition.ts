import { resolve } from 'node:path';
import { DAY, HOUR } from '../../clock/duration.js';
import { keptMappings } from '../../config/kept.js';
import { section } from '../../config/parsers.js';
import { camelCase } from '../../config/settings/collections.js';
import { SOURCE_KEYS } from '../../config/settings/sources.js';
import { UserError } from '../../errors/user-error.js';
import { isThisMachine } from '../../http/proxy.js';
import { checkDefaultSeverity } from '../../mapping/values/severity.js';
import type { SourceSettings } from '../../sources/source.js';
import { PLACEHOLDER, sourceSettings } from '../../sources/source.js';
import type { Changes } from '../definitions.js';
import { changedEntry } from '../definitions.js';
import type { Context } from '../operation.js';
import { requireCollection } from '../operation.js';

const sourceEntry = section(SOURCE_KEYS);
const FILES = ['secret-file', 'client-cert', 'client-key', 'ca'];
const CREDENTIALS = ['secret-env', 'secret-file', 'client-cert'];
const FOR_FILES = ['column', 'where', 'scale', 'date-order'];
const KEY_IN_QUERY = /[?&](?:[\w-]*(?:key|token|secret|password)|auth)=(?!\{secret\})[^&]/i;
/** Where a bridge's lists, and abuse.ch's exports, take theirs. */
const KEY_IN_PATH = /\/(?:t|exports)\/[\w-]{32,}\//;
/** From the console, these are the only variables that can be sent to a server. */
const CONSOLE_VARIABLE = /^SOURCE_/;

/** A change to one of these has the source read and settled again. */
export const SETTLED_BY = ['url', 'format', 'collection', 'backfill', ...FOR_FILES];

export interface Definition {
  readonly written: Record<string, string>;
  readonly settings: SourceSettings;
  readonly staleAfter: number;
  readonly organisation: string | undefined;
  readonly maxConfidence: number | null;
}

const invalid = (message: string): UserError => new UserError(message, 'invalid');
export const isFile = (format: string | undefined): boolean => format !== 'taxii' && format !== 'misp';

/** A source's settings after these changes, checked against each other. */
export async function changedDefinition(
  { store, operator }: Context,
  before: Readonly<Record<string, string>>,
  changes: Changes,
): Promise<Definition> {
  const given = Object.entries(changes).map(([key, value]) => [
    key,
    // The server runs in another folder.
    value && FILES.includes(key) ? resolve(String(value)) : value === '' ? null : value && String(value),
  ]);
  // One way to give the secret takes the other's place.
  const replaced = {
    ...(changes['secret-env'] && { 'secret-file': null }),
    ...(changes['secret-file'] && { 'secret-env': null }),
  };
  const entry = changedEntry(sourceEntry, before, { ...replaced, ...Object.fromEntries(given) });
  const {
    url,
    format,
    every = HOUR,
    mode = isFile(format) ? 'snapshot' : 'window',
    organisation,
  } = entry.parsed;
  const written = entry.written as Record<string, string>;
  if (!url || !format) throw invalid('Give --url and --format, or a --preset.');

  const misplaced = [
    ...(isFile(format) ? ['backfill', 'deliver-to'] : FOR_FILES),
    ...(format === 'taxii' ? [] : ['collection']),
  ];
  const foreign = misplaced.find((key) => key in written);
  if (foreign) throw invalid(`--${foreign} does not apply to the format ${format}.`);
  checkDefaultSeverity(await keptMappings(store.read), entry.parsed.severity);
  checkSecrets(written, entry.parsed['allow-http'] ?? false);
  if (before.url && new URL(before.url).origin !== new URL(url).origin) {
    const kept = CREDENTIALS.find((key) => key in written && !(key in changes));
    if (kept)
      throw invalid(
        `That is another server. Give --${kept} again if it may be sent there, or --unset ${kept}.`,
      );
  }
  // Whoever runs a command can read the machine's files and variables anyway, and the console's operators cannot.
  if (
    operator.id !== undefined &&
    (FILES.some((key) => changes[key]) ||
      (changes['secret-env'] && !CONSOLE_VARIABLE.test(String(changes['secret-env']))))
  )
    throw new UserError(
      'Here a secret must be in a variable whose name begins with SOURCE_. Files are named at the command line.',
      'forbidden',
    );

  if (changes['deliver-to']) {
    const target = await requireCollection(store.read, operator, String(changes['deliver-to']));
    if (target.kind !== 'enclave' || !target.upstream.create)
      throw invalid(`--deliver-to: ${target.alias} is no enclave in which the bridge may create reports.`);
    written['deliver-to'] = target.id;
  }
  const camel = Object.fromEntries(
    Object.entries(entry.parsed).map(([key, value]) => [camelCase(key), value]),
  );
  return {
    written,
    settings: sourceSettings.parse({ ...camel, every, mode, deliverTo: written['deliver-to'] }),
    staleAfter: entry.parsed['stale-after'] ?? Math.max(14 * DAY, 10 * every),
    organisation,
    maxConfidence: entry.parsed['max-confidence'] ?? null,
  };
}

function checkSecrets(written: Readonly<Record<string, string>>, allowsHttp: boolean): void {
  const { url: text = '', user, header } = written;
  const url = new URL(text);
  const hasSecret = 'secret-env' in written || 'secret-file' in written;
  const where = 'give it with --secret-env or --secret-file';
  if (url.username || url.password)
    throw invalid(`The URL would be stored with its password. Use --user, and ${where}.`);
  if (KEY_IN_QUERY.test(text) || KEY_IN_PATH.test(text))
    throw invalid(`The URL would be stored with its key. Write ${PLACEHOLDER} in its place, and ${where}.`);
  if ('secret-env' in written && 'secret-file' in written)
    throw invalid('Give --secret-env or --secret-file, and not both.');
  if (user && header) throw invalid('Give --user or --header, and not both.');
  if (user?.includes(':')) throw invalid(`--user takes the name alone. For the password, ${where}.`);
  if (!hasSecret && (user || header || text.includes(PLACEHOLDER)))
    throw invalid(`This source needs a secret${header ? ` for its ${header} header` : ''}: ${where}.`);
  if ('client-key' in written && !('client-cert' in written))
    throw invalid('--client-key needs --client-cert.');
  if (url.protocol === 'https:') return;
  if ('client-cert' in written || 'ca' in written) throw invalid('Certificates need an https:// URL.');
  if (hasSecret && !allowsHttp && !isThisMachine(url))
    throw invalid('The secret would cross the network in clear. Use https://, or give --allow-http.');
}
