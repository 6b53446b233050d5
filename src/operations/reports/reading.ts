import { UserError } from '../../errors/user-error.js';
import { decodeText } from '../../formats/text.js';
import { number } from '../../formats/words.js';
import {
  type Document,
  DocumentError,
  mailIn,
  readDocument,
  startOfMail,
} from '../../hub/extraction/document.js';
import type { Entity } from '../../hub/extraction/entity.js';
import { ENTITY_TYPES, type EntityType } from '../../hub/extraction/entity.js';
import { valuesIn } from '../../hub/extraction/extract.js';
import type { Judged } from '../../hub/extraction/judge/place.js';
import { mask } from '../../hub/extraction/mask.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import { readUpstreamValue } from '../../mapping/values/value.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { tlpSpelledBy } from '../../stix/tlp-labels.js';
import { valueKey } from '../../values/key.js';
import { hostsOf } from '../../values/networks.js';
import { Suppressions } from '../../values/suppressions.js';
import { readTyped } from '../../values/typed.js';
import { hostsOnlyInUrls } from '../../values/url-hosts.js';
import { MOST_VALUES } from '../input.js';

// What a file or a pasted text comes to as a report. Nothing here reads or writes the database.

export const MOST_REPORT_BYTES = 32 * 2 ** 20;
const LONGEST_TEXT = 4 * 2 ** 20;

/** Text, Markdown, HTML, a PDF or a mail. Which of them is told by what it holds. */
export type ReportContent = Uint8Array | string;

export interface Choices {
  /** Values to leave out. A domain takes its subdomains, URLs and mail addresses along, and a block what is in it. */
  readonly exclude?: readonly string[] | undefined;
  readonly excludeTypes?: readonly string[] | undefined;
  /** Values that the text names as context, to be filed as indicators all the same. */
  readonly include?: readonly string[] | undefined;
}

export interface FoundValue extends Entity {
  readonly key: string;
  /** Why it gets no indicator of its own, if it gets none. */
  readonly context: string | null;
}

export interface ReportReading {
  readonly title: string;
  /** Without the values that were excluded, since the service would extract them from it. */
  readonly text: string;
  readonly values: readonly FoundValue[];
  readonly leftOut: readonly (Entity & { readonly reason: string })[];
  /** The marking that the text gives itself. */
  readonly tlp: TlpLevel | undefined;
  /** The keys of those that are indicators wherever the text names them. */
  readonly included: ReadonlySet<string>;
}

const ONLY_A_HOST = 'it is named only as the host of a URL with a path';
const OTHER_FORMATS: Readonly<Record<string, string>> = {
  '504b0304': 'a ZIP archive, or a Word or Excel file. Save it as PDF, HTML or text',
  d0cf11e0: 'an Outlook or old Office file. Save a mail as .eml, and a document as PDF, HTML or text',
  '7b5c7274': 'an RTF file. Save it as PDF, HTML or text',
};

/** `kept` are the keys of values that are indicators already, and stay so wherever the text names them. */
export async function readReport(
  mappings: Mappings,
  { content, title }: { content: ReportContent; title?: string | undefined },
  choices: Choices,
  kept: ReadonlySet<string> = new Set(),
): Promise<ReportReading> {
  const document = await documentOf(content);
  if (document.text.trim() === '')
    throw new UserError('It holds no text. Scanned pages need OCR first.', 'invalid');
  if (document.text.length > LONGEST_TEXT)
    throw new UserError(
      `Its text is over the limit of ${LONGEST_TEXT / 2 ** 20} MiB. File it in parts.`,
      'invalid',
    );
  const { values, asides } = await valuesIn(document, new Map(), MOST_VALUES);
  if (values.length > MOST_VALUES)
    throw new UserError(`It names more than ${number(MOST_VALUES)} values. File it in parts.`, 'invalid');

  const keyOf = ({ type, value }: Entity): string => {
    const read = readUpstreamValue(mappings, type, value);
    return read.kind === 'unknown' ? valueKey(value) : read.key;
  };
  const named = [...new Set([...values, ...asides].map(keyOf))];
  const excluded = covering(keysOf(choices.exclude, named, (key) => named.some(covering([key]))));
  const types = new Set(typesOf(choices.excludeTypes));
  const isExcluded = (entity: Entity): boolean => types.has(entity.type) || excluded(keyOf(entity));
  const included = new Set([...kept, ...keysOf(choices.include, named, (key) => named.includes(key))]);

  const text = [...values, ...asides].some(isExcluded)
    ? await mask(document.text, isExcluded)
    : document.text;
  const urls = values.filter(({ type }) => type === 'URL');
  const hosts = hostsOnlyInUrls(document.text, urls.map(keyOf));
  // A host has no place in the report once every URL that named it is gone.
  const stillNamed = new Set(urls.filter((url) => !isExcluded(url)).flatMap((url) => hostsOf(keyOf(url))));
  const found = new Map<string, FoundValue>();
  const leftOut = document.victims.map((entity) => ({ ...entity, reason: "it is the victim's" }));
  for (const { type, value, aside } of [...values, ...asides] as Judged[]) {
    const entity = { type, value };
    const key = keyOf(entity);
    const isContext = hosts.has(key) && !included.has(key);
    if (isExcluded(entity) || (isContext && !stillNamed.has(key)))
      leftOut.push({ ...entity, reason: 'you excluded it' });
    else if (aside && !included.has(key)) leftOut.push({ ...entity, reason: aside });
    else if (!found.has(key)) found.set(key, { ...entity, key, context: isContext ? ONLY_A_HOST : null });
  }
  return {
    title: await mask((title ?? document.title).trim(), isExcluded),
    text,
    values: [...found.values()],
    leftOut,
    tlp: tlpSpelledBy(
      /\bTLP ?[:_-] ?(?:clear|white|green|amber(?: ?[+_-] ?strict)?|red)\b/i.exec(text)?.[0] ?? '',
    ),
    included,
  };
}

async function documentOf(content: ReportContent): Promise<Document> {
  if (content.length > MOST_REPORT_BYTES)
    throw new UserError(`It is over the limit of ${MOST_REPORT_BYTES / 2 ** 20} MiB.`, 'invalid');
  const start = typeof content === 'string' ? Buffer.alloc(0) : Buffer.from(content.subarray(0, 65_536));
  const other = OTHER_FORMATS[start.toString('hex', 0, 4)];
  if (other) throw new UserError(`It is ${other}.`, 'invalid');
  const unreadable =
    (what: string) =>
    (error: Error): never => {
      throw new UserError(`The ${what} cannot be read: ${error.message}`, 'invalid');
    };
  if (typeof content !== 'string' && start.toString('latin1', 0, 5) === '%PDF-') {
    // Loaded when needed, since it is large.
    const text = await (await import('../../formats/pdf.js')).readPdf(content).catch(unreadable('PDF'));
    return readDocument(text.replaceAll('\0', ''));
  }
  if (startOfMail(start.toString('latin1')) === 0) return mailIn(content).catch(unreadable('mail'));
  const text = typeof content === 'string' ? content : decodeText(content);
  if (text.includes('\0')) throw new UserError('It is not text, HTML, a PDF or a mail.', 'invalid');
  return readDocument(text, { strict: true }).catch((error: Error) => {
    throw error instanceof DocumentError ? unreadable('file')(error) : error;
  });
}

function covering(keys: readonly string[]): (key: string) => boolean {
  const list = new Suppressions(keys.map((entry) => ({ origin: 'never-publish', entry })));
  return (key) => list.covering(key) !== undefined;
}

/** A slip in a flag must not let through the value that it was meant to stop. */
function keysOf(
  given: readonly string[] | undefined,
  named: readonly string[],
  isNamed: (key: string) => boolean,
): string[] {
  return (given ?? []).flatMap((text) => {
    if (named.includes(valueKey(text))) return valueKey(text);
    const readings = readTyped(text);
    const keys = (readings.length > 0 ? readings : [{ input: text, value: null }]).map(({ input, value }) =>
      valueKey(value ?? input),
    );
    const stray = keys.find((key) => !isNamed(key));
    if (stray !== undefined)
      throw new UserError(`The report does not name ${JSON.stringify(stray)}.`, 'invalid');
    return keys;
  });
}

function typesOf(words: readonly string[] = []): EntityType[] {
  const OTHER_NAMES: Readonly<Record<string, readonly EntityType[]>> = {
    IP: ['IP4', 'IP6', 'CIDR_BLOCK'],
    HASH: ['MD5', 'SHA1', 'SHA256'],
    FILE: ['SOFTWARE'],
    EMAIL: ['EMAIL_ADDRESS'],
  };
  return words.flatMap((word) => {
    const name = word.trim().toUpperCase().replace(/^IPV/, 'IP').replace(/^SHA-/, 'SHA').replaceAll('-', '_');
    const types = OTHER_NAMES[name] ?? ENTITY_TYPES.filter((type) => type === name);
    if (types.length > 0) return types;
    const known = [...Object.keys(OTHER_NAMES), ...ENTITY_TYPES].join(', ').toLowerCase();
    throw new UserError(`${JSON.stringify(word)} is no type. There are: ${known}.`, 'invalid');
  });
}
