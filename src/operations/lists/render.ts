import { hash } from 'node:crypto';
import type { ListFormat, ValueRecord } from '../../formats/lists/format.js';
import { lineOf } from '../../formats/lists/format.js';
import { isoTime } from '../../formats/words.js';
import type { Run } from '../../ledger/roster/active.js';
import type { Roster } from '../../ledger/roster/roster.js';
import type { StixObject } from '../../stix/object.js';
import { stringsOf } from '../../stix/object.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { tlpOfRank } from '../../stix/tlp.js';
import { periodOf } from '../../stix/validity.js';
import { slices } from '../../store/batch.js';
import { readInBatches, sizesOf } from '../../store/ledger/lookup.js';
import { inTurn, nextTurn } from '../../store/ledger/turns.js';
import { findHandedParts, readPartColumns } from '../../store/lists/handed.js';
import type { Period, State } from '../../values/standing.js';
import type { Context } from '../operation.js';
import { ListDocument } from './document.js';
import type { CurrentPart, HandedItem } from './handed-out.js';
import { handOut, PartRows } from './handed-out.js';
import type { ListRequest } from './request.js';
import { nameOfList } from './request.js';
import type { SelectedRun, Selection } from './select.js';
import { select, spellingAt, statedAt, syntaxAt } from './select.js';

const BUCKETS = 256;
const LINES_IN_A_TURN = { plain: 4000, detailed: 200 };

/** What a list or a feed is made from, and for whom. */
export interface Order extends Pick<Context, 'store' | 'clock'> {
  readonly roster: Roster;
  readonly request: ListRequest;
  readonly account: string;
}

/** What was made from a roster, and for how long it is right. */
export interface Made {
  readonly changesAt: number;
  /** Of the record of what it has handed out, if it keeps one. */
  readonly revision: string | undefined;
  readonly bytes: number;
}

export interface RenderedList extends Made, Omit<Selection, 'runs'> {
  readonly document: ListDocument;
  /** Its lines, by the rows that they came from. The next rendering takes those that are unchanged. */
  readonly chunks: ReadonlyMap<string, Buffer>;
}

export async function renderList(
  order: Order,
  format: ListFormat,
  earlier?: RenderedList,
): Promise<RenderedList> {
  const { store, clock, roster, request, account } = order;
  const { collection } = roster;
  const { runs, ...selection } = await select(roster, format, request, clock.now());
  const chunks = new Map<string, Buffer>();
  const pieces: (Buffer | string)[] = [];
  const most = LINES_IN_A_TURN[format.detailed ? 'detailed' : 'plain'];
  let written = 0;

  for (const section of format.sections ?? [undefined]) {
    const start = pieces.length;
    for (const run of runs) {
      const rows = section
        ? run.rows.filter((row) => section.syntaxes.includes(syntaxAt(roster, run.segment, row)))
        : run.rows;
      for (const some of slices(rows, most)) {
        const part = { ...run, rows: some };
        const name = nameOfRun(part);
        let chunk = earlier?.chunks.get(name);
        if (!chunk) {
          chunk = Buffer.from(await linesOfRun(order, format, part));
          written += some.length;
        }
        chunks.set(name, chunk);
        pieces.push(chunk);
        // One that is reused still costs its name.
        written += 50;
        if (written < most) continue;
        written = 0;
        await nextTurn();
      }
    }
    if (!section || pieces.length === start) continue;
    pieces.splice(start, 0, section.open(collection));
    pieces.push(section.close);
  }
  if (selection.count === 0) pieces.push(format.placeholder ?? '');

  const list = nameOfList(collection, request);
  let [revision, serial]: [string | undefined, number] = [undefined, 0];
  if (format.hasSerial) {
    const { digest } = await ListDocument.of(pieces, '');
    const whole = { digest, size: 0, read: () => ({ head: {}, items: new Map() }) };
    revision = await handOut(order, { list, account }, new Map([['whole', whole]]));
    serial = (await findHandedParts(store.read, list, ['whole'])).get('whole')?.changed_at ?? 0;
  }
  if (format.removal) {
    revision = await handOut(order, { list, account }, await bucketsOf(roster, format, runs));
    for (const { gone } of await readPartColumns(store.read, list, ['gone'])) {
      if (gone === '[]') continue;
      const removals = async (): Promise<string> =>
        (JSON.parse(gone) as HandedItem[])
          .map(([spelling]) => format.removal?.(spelling, collection))
          .join('');
      pieces.push(await inTurn(removals));
    }
  }
  const document = await ListDocument.of(
    [format.head?.(collection, serial) ?? '', ...pieces],
    format.mediaType ?? 'text/plain',
  );
  return { ...selection, document, chunks, revision, bytes: document.length };
}

function nameOfRun({ segment, rows, joined }: SelectedRun): string {
  return `${segment.serial} ${hash('sha1', Uint32Array.from(rows), 'base64')} ${joined.size > 0 ? hash('sha1', JSON.stringify([...joined]), 'base64') : ''}`;
}

async function linesOfRun({ store, roster }: Order, format: ListFormat, run: SelectedRun): Promise<string> {
  const { segment, confidence, rows, joined } = run;
  const objects = new Map<number, StixObject>();
  if (format.detailed) {
    const dates = new Set(rows.map((row) => segment.dates[row] ?? 0));
    for await (const versions of readInBatches(store.read, await sizesOf(store.read, [...dates]))) {
      for (const { dateAdded, json } of versions) {
        const { name, id, modified, labels, valid_from, valid_until } = JSON.parse(json);
        objects.set(dateAdded, { type: 'indicator', name, id, modified, labels, valid_from, valid_until });
      }
    }
  }
  let text = '';
  for (const row of rows) {
    let record: ValueRecord = { value: segment.valueAt(row), type: segment.typeAt(row), confidence };
    if (format.detailed) {
      const { rank, ...validity } = joined.get(row) ?? statedAt(segment, row);
      const shown = objects.get(segment.dates[row] ?? 0) ?? { type: 'indicator', id: '' };
      record = { ...record, ...detailsOf(shown, 'active', tlpOfRank(rank), validity) };
    }
    const spelling = format.spell(record.value, syntaxAt(roster, segment, row)) ?? '';
    text += lineOf(format, spelling, record, roster.collection);
  }
  return text;
}

/** The rest of a value's row in CSV, from its most confident indicator. A date that it states keeps its spelling. */
export function detailsOf(
  indicator: StixObject,
  status: State,
  tlp: TlpLevel,
  validity: Period | undefined,
): object {
  const { name, id, modified } = indicator;
  const stated = periodOf(indicator);
  return {
    ...{ status, tlp, name, id, modified },
    valid_from: validity && validity.from !== stated.from ? isoTime(validity.from) : indicator.valid_from,
    valid_until:
      validity && validity.until !== stated.until ? isoTime(validity.until) : indicator.valid_until,
    labels: stringsOf(indicator.labels).join('|'),
  };
}

/** A change to one value of a million then rewrites only one part of the record. */
async function bucketsOf(
  roster: Roster,
  format: ListFormat,
  runs: readonly Run[],
): Promise<Map<string, CurrentPart>> {
  const buckets = Array.from({ length: BUCKETS }, () => new PartRows());
  for (const some of slices(runs, 20))
    await inTurn(async () => {
      for (const run of some)
        for (const row of run.rows) buckets[(run.segment.keyPrints[row] ?? 0) % BUCKETS]?.add(run, row);
    });
  const partOf = (rows: PartRows): CurrentPart => ({
    digest: rows.digest,
    size: rows.size,
    read: () => ({
      head: {},
      items: new Map(rows.map(({ segment }, row) => [spellingAt(roster, format, segment, row) ?? '', []])),
    }),
  });
  return new Map(buckets.flatMap((rows, at) => (rows.size > 0 ? [[String(at), partOf(rows)]] : [])));
}
