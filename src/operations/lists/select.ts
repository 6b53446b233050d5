import type { ListFormat } from '../../formats/lists/format.js';
import type { Run } from '../../ledger/roster/active.js';
import { eachActiveRun } from '../../ledger/roster/active.js';
import type { Roster } from '../../ledger/roster/roster.js';
import type { Segment } from '../../ledger/roster/segment.js';
import { inTurn } from '../../store/ledger/turns.js';
import { NetworkSet, prefixOf, readNetwork } from '../../values/networks.js';
import type { Syntax } from '../../values/syntaxes.js';
import type { ListRequest } from './request.js';

/** What the indicators that name one value say together. */
export interface Joined {
  rank: number;
  from: number;
  until: number;
}

export interface SelectedRun extends Run {
  /** By row, for a detailed format's values that several indicators name. */
  readonly joined: Map<number, Joined>;
}

export interface Selection {
  /** Each value once, the best first. */
  readonly runs: readonly SelectedRun[];
  readonly count: number;
  /** Values that the consumer cannot express. */
  readonly dropped: number;
  readonly overLimit: number;
  /** Of the strictest marking among them. */
  readonly rank: number;
  readonly changesAt: number;
}

const [FOREIGN, UNSPELLED, SPELLED] = [0, 1, 2];
/** Spelling a million values again for each change would take most of its time. */
const fits = new WeakMap<Segment, Map<ListFormat, Uint8Array>>();

export function syntaxAt({ rules }: Roster, segment: Segment, row: number): Syntax {
  return rules.mappings.typesByName.get(segment.typeAt(row))?.syntax ?? 'text';
}

export function spellingAt(
  roster: Roster,
  format: ListFormat,
  segment: Segment,
  row: number,
): string | undefined {
  return format.spell(segment.valueAt(row), syntaxAt(roster, segment, row));
}

function fitOf(roster: Roster, format: ListFormat, segment: Segment): Uint8Array {
  const known = fits.get(segment) ?? new Map<ListFormat, Uint8Array>();
  fits.set(segment, known);
  const fit =
    known.get(format) ??
    new Uint8Array(segment.size).map((_, row) => {
      if (format.syntaxes?.includes(syntaxAt(roster, segment, row)) === false) return FOREIGN;
      return spellingAt(roster, format, segment, row) === undefined ? UNSPELLED : SPELLED;
    });
  known.set(format, fit);
  return fit;
}

/** The values of a list. The first row that names one has its highest confidence, as its standing does. */
export async function select(
  roster: Roster,
  format: ListFormat,
  request: ListRequest,
  now: number,
): Promise<Selection> {
  const { limit = Number.POSITIVE_INFINITY } = request;
  const total = roster.segments.reduce((sum, { size }) => sum + size, 0);
  // A hash table of the rows met so far, each as its run and its row. A `Set` of a million texts would take a second.
  const slots = 2 ** Math.ceil(Math.log2(total * 1.5 + 2));
  const [runAt, rowAt] = [new Uint32Array(slots), new Uint32Array(slots)];
  const runs: SelectedRun[] = [];
  const tally = { count: 0, dropped: 0, overLimit: 0, rank: 0 };
  const textAt = (segment: Segment, row: number): string =>
    spellingAt(roster, format, segment, row) ?? segment.valueAt(row);

  function isFirst(segment: Segment, row: number): boolean {
    const print = segment.keyPrints[row] ?? 0;
    let slot = print % slots;
    for (; runAt[slot]; slot = (slot + 1) % slots) {
      const run = runs[(runAt[slot] ?? 0) - 1];
      const first = rowAt[slot] ?? 0;
      if (run?.segment.keyPrints[first] !== print || textAt(run.segment, first) !== textAt(segment, row))
        continue;
      if (format.detailed) {
        const [a, b] = [run.joined.get(first) ?? statedAt(run.segment, first), statedAt(segment, row)];
        run.joined.set(first, {
          rank: Math.max(a.rank, b.rank),
          from: Math.min(a.from, b.from),
          until: Math.max(a.until, b.until),
        });
        tally.rank = Math.max(tally.rank, b.rank);
      }
      return false;
    }
    runAt[slot] = runs.length;
    rowAt[slot] = row;
    return true;
  }

  const changesAt = await eachActiveRun(
    roster,
    { ...request, now },
    ({ segment, confidence, rows: active }) => {
      const fit = fitOf(roster, format, segment);
      const rows: number[] = [];
      runs.push({ segment, confidence, rows, joined: new Map() });
      for (const row of active) {
        if (fit[row] === FOREIGN || !isFirst(segment, row)) continue;
        if (fit[row] === UNSPELLED) tally.dropped++;
        else if (tally.count >= limit) tally.overLimit++;
        else {
          tally.count++;
          tally.rank = Math.max(tally.rank, segment.ranks[row] ?? 0);
          rows.push(row);
        }
      }
    },
  );
  const chosen = (format.disjoint ? await withoutCovered(runs) : runs).filter(({ rows }) => rows.length > 0);
  return { ...tally, count: chosen.reduce((sum, { rows }) => sum + rows.length, 0), runs: chosen, changesAt };
}

export function statedAt({ ranks, from, until }: Segment, row: number): Joined {
  return { rank: ranks[row] ?? 0, from: from[row] ?? 0, until: until[row] ?? 0 };
}

/** Leaves out the addresses and blocks that lie in another listed block, which blocks them as well. */
async function withoutCovered(runs: readonly SelectedRun[]): Promise<readonly SelectedRun[]> {
  const prefixAt = (segment: Segment, row: number): string => {
    const network = readNetwork(segment.valueAt(row));
    return network ? prefixOf(network) : '';
  };
  const blocks: [string, string][] = [];
  for (const { segment, rows } of runs)
    for (const row of rows)
      if (segment.valueAt(row).includes('/')) blocks.push([prefixAt(segment, row), segment.valueAt(row)]);
  if (blocks.length === 0) return runs;
  const outermost = new NetworkSet(blocks);
  const kept: SelectedRun[] = [];
  for (const run of runs) {
    const isOutermost = (row: number): boolean =>
      (outermost.overlapping(prefixAt(run.segment, row))?.label ?? run.segment.valueAt(row)) ===
      run.segment.valueAt(row);
    kept.push({ ...run, rows: await inTurn(async () => run.rows.filter(isOutermost)) });
  }
  return kept;
}
