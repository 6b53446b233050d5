import { hash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { hasFooter, type Remarks, readFeed } from '../formats/feeds/feed.js';
import { looksLikeJson } from '../formats/feeds/json.js';
import type { Layout } from '../formats/feeds/layout.js';
import { describeColumns, layout as layoutSchema } from '../formats/feeds/layout.js';
import { SEVERITY_WORDS } from '../formats/feeds/scores.js';
import { settleLayout } from '../formats/feeds/settle.js';
import { textOf } from '../formats/feeds/text.js';
import { counted, number } from '../formats/words.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import type { Reply } from './client.js';
import { getIfChanged, validators } from './client.js';
import type { Claim, Item } from './items.js';
import { endAllItems, endItems, publishItems, valuesOfItems } from './items.js';
import type { Kind, Polled, Preview, Surroundings } from './kind.js';
import { previewOf, Rejections } from './kind.js';
import type { SourceSettings } from './source.js';
import { SourceError } from './source.js';
import { confidenceOfWord, vocabularyOf } from './vocabulary.js';

const MOST_VALUES = 2_000_000;
const ROWS_IN_A_TURN = 5000;
/** So many bad rows, if they are most, end the reading early. */
const HOPELESS = 10_000;

const position = validators.extend({ body: z.string().optional() }).catch({});

interface Listing {
  readonly items: Map<string, Item>;
  /** The keys of values whose rows were rejected for another cell. They are still listed. */
  readonly kept: Set<string>;
  readonly rejections: Rejections;
}

/** A list, a CSV file or a JSON file at a URL. */
export const fileKind: Kind = {
  async settle(surroundings): Promise<{ settled: Layout; preview: Preview }> {
    const { client, settings, mappings } = surroundings;
    const text = textOfReply(await client.get(client.url));
    if (looksLikeJson(text) !== (settings.format === 'json'))
      throw new SourceError(
        `The file is ${settings.format === 'json' ? 'not JSON' : 'JSON'}, and --format is ${settings.format}.`,
      );
    const layout = settleLayout(text, vocabularyOf(mappings), settings);
    const { items, rejections } = await listingOf(text, layout, surroundings);
    const columns = describeColumns(layout);
    const notes = [
      layout.shape.syntax === 'list'
        ? 'It is read as a plain list.'
        : `Columns: ${Object.entries(columns)
            .map((pair) => pair.join('='))
            .join(', ')}.`,
      ...(layout.scale === undefined
        ? []
        : [`Scores are read on a scale of 0 to ${layout.scale}; --scale changes that.`]),
      ...rejections.describe('row'),
    ];
    return {
      settled: layout,
      preview: { ...previewOf(valuesOfItems(items)), columns, notes, rejected: rejections.count },
    };
  },

  async poll(surroundings, settled, filling): Promise<Polled> {
    const before = position.parse(filling.state.position);
    const { next, listing } = await download(surroundings, layoutSchema.parse(settled), before);
    if (!listing) return { position: next, isConfirmed: true };
    // Once anything is written, the collection matches neither the old copy nor yet the new.
    filling.state.position = undefined;
    const { items, kept, rejections } = listing;
    const listed = items.size + kept.size;
    const { absent, served } = await publishItems(filling, '', items);
    const gone = filling.settings.mode === 'snapshot' ? absent.filter((key) => !kept.has(key)) : [];
    const mayEnd = filling.mayEnd(gone.length, listed, served);
    if (mayEnd) await endItems(filling, gone);
    return { position: mayEnd ? next : undefined, isConfirmed: mayEnd, notes: rejections.describe('row') };
  },

  end: endAllItems,
};

/** Apart from the poll, so that the file's bytes are let go before its values are written. */
async function download(
  surroundings: Surroundings,
  layout: Layout,
  before: z.infer<typeof position>,
): Promise<{ next: z.infer<typeof position>; listing?: Listing }> {
  const { client } = surroundings;
  const changed = await getIfChanged(client, client.url, before);
  if (!changed) return { next: before };
  const next = { ...changed.validators, body: hash('sha256', changed.reply.body) };
  if (next.body === before.body) return { next };
  return { next, listing: await listingOf(textOfReply(changed.reply), layout, surroundings) };
}

function textOfReply({ body, isOpenEnded }: Reply): string {
  const text = textOf(body);
  if (text.trim() === '') throw new SourceError('The reply is empty.');
  if (isOpenEnded && !text.endsWith('\n') && !looksLikeJson(text))
    throw new SourceError('The reply may be cut off: it states no length, and ends in the middle of a line.');
  return text;
}

/** All that a file lists. Throws if it cannot be trusted as a whole. */
async function listingOf(
  text: string,
  layout: Layout,
  { mappings, settings, now }: Surroundings,
): Promise<Listing> {
  if (layout.hasFooter && !hasFooter(text))
    throw new SourceError('The file is cut off: it lacks its closing "# END".');
  const { rows, statedCount, placeOf } = readFeed(text, vocabularyOf(mappings), layout);
  const listing: Listing = { items: new Map(), kept: new Set(), rejections: new Rejections() };
  const { items, kept, rejections } = listing;
  let [count, readable] = [0, 0];
  let last: { remarks: Remarks; claim: Claim } | undefined;
  const shared = new Map<string, Item>();
  for (const row of rows) {
    const { values, remarks, rejection } = row;
    if (++count % ROWS_IN_A_TURN === 0) await setImmediate();
    if (row.isShort) throw new SourceError(`The file is cut off in ${placeOf(row)}.`);
    if (rejection !== undefined) {
      rejections.add(placeOf(row), rejection);
      for (const { key } of values) kept.add(key);
      if (rejections.count > Math.max(HOPELESS, readable)) break;
      continue;
    }
    readable++;
    if (SEVERITY_WORDS[remarks.severity ?? -1] === 'benign') continue;
    if (last?.remarks !== remarks) last = { remarks, claim: claimOf(remarks, mappings, settings, now) };
    const { claim } = last;
    for (const { type, value, key } of values) {
      // Of two rows about one value, the more severe stands.
      if ((items.get(key)?.claim.confidence ?? -1) > (claim.confidence ?? -1)) continue;
      const known = shared.get(type);
      const item = known?.claim === claim ? known : { type, claim };
      if (item !== known) shared.set(type, item);
      items.set(key, value === key ? item : { type, value, claim });
    }
    if (items.size > MOST_VALUES)
      throw new SourceError(`The file has over ${number(MOST_VALUES)} values, which is the limit.`);
  }
  if (rejections.count > 0 && rejections.count >= readable)
    throw new SourceError(`Most of the file cannot be read. ${rejections.describe('row')}`);
  if (count === 0) throw new SourceError('The file holds no values.');
  if (statedCount !== undefined && statedCount !== count)
    throw new SourceError(
      `The file says that it has ${counted(statedCount, 'record')}, and has ${number(count)}.`,
    );
  return listing;
}

/** A row's last-seen date is left out: it moves daily, and each move would be a new version. */
function claimOf(remarks: Remarks, mappings: Mappings, { severity }: SourceSettings, now: number): Claim {
  const { description, malware, actors, cves, firstSeen, validFrom, validUntil } = remarks;
  return {
    confidence: confidenceOfWord(mappings, SEVERITY_WORDS[remarks.severity ?? -1] ?? severity),
    labels: [...new Set([...malware, ...actors, ...cves])],
    description,
    // A feed in another time zone must not put off a block.
    validFrom: validFrom ?? (firstSeen !== undefined && firstSeen < now ? firstSeen : undefined),
    validUntil,
  };
}
