import { webUrl } from '../../formats/lists/urls.js';
import { groupBy } from '../../store/batch.js';
import type { Indicated } from '../../store/ledger/indicated.js';

/** Its rows have one confidence, and run from the newest. */
export interface Band {
  readonly start: number;
  readonly end: number;
}

/** An indicator's word on a value, weighed. */
export interface RosterRow {
  readonly indicated: Indicated;
  readonly confidence: number | null;
  readonly until: number;
  /** Whether it is guarded or suppressed. */
  readonly isBarred: boolean;
}

/** 53 bits of a text. */
export function fingerprint(text: string): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(high ^ code, 0x5bd1e995) ^ (low >>> 13);
  }
  return (high >>> 11) * 2 ** 32 + ((low ^ (low >>> 15)) >>> 0);
}

/** The same for all keys that some consumer spells alike, as many do the URLs of two schemes. */
export function keyFingerprint(key: string): number {
  return key.includes('/') ? fingerprint(webUrl(key)?.bare.replace(/\/$/, '') ?? key) : fingerprint(key);
}

let made = 0;

/**
 * The values that a collection's indicators in one range of dates name, the best first. It never changes. A column
 * for each field takes a third of the memory of objects, and gives the collector nothing to do.
 */
export class Segment {
  readonly serial = ++made;
  readonly size: number;
  /** By confidence, with -1 for none. */
  readonly bands = new Map<number, Band>();
  readonly dates: Float64Array;
  readonly from: Float64Array;
  readonly until: Float64Array;
  readonly keyPrints: Float64Array;
  readonly idPrints: Float64Array;
  readonly ranks: Uint8Array;
  /** Zero for a row that nobody is given. */
  readonly gates: Uint8Array;
  readonly #types: Uint8Array;
  readonly #typeNames: string[] = [];
  readonly #text: string;
  readonly #ends: Uint32Array;

  constructor(
    readonly after: number,
    readonly upTo: number,
    /** Whether the value index had reached its end. */
    readonly isIndexed: boolean,
    given: readonly RosterRow[],
    defaultRank: number,
  ) {
    const levelOf = ({ confidence }: RosterRow): number => Math.min(confidence ?? -1, 100);
    const newestFirst = given.toSorted(
      ({ indicated: a }, { indicated: b }) => b.dateAdded - a.dateAdded || (a.key < b.key ? -1 : 1),
    );
    const rows = [...groupBy(newestFirst, levelOf)].sort(([a], [b]) => b - a).flatMap(([, alike]) => alike);
    const size = rows.length;
    this.size = size;
    [this.dates, this.from, this.until] = [
      new Float64Array(size),
      new Float64Array(size),
      new Float64Array(size),
    ];
    [this.keyPrints, this.idPrints] = [new Float64Array(size), new Float64Array(size)];
    [this.ranks, this.gates, this.#types] = [
      new Uint8Array(size),
      new Uint8Array(size),
      new Uint8Array(size),
    ];
    this.#ends = new Uint32Array(size);
    this.#text = rows.map(({ indicated }) => indicated.value).join('\n');
    let [start, end] = [0, -1];
    rows.forEach((row, at) => {
      const { indicated } = row;
      const type = this.#typeNames.indexOf(indicated.type ?? '');
      this.#types[at] = type < 0 ? this.#typeNames.push(indicated.type ?? '') - 1 : type;
      this.dates[at] = indicated.dateAdded;
      this.from[at] = indicated.from;
      this.until[at] = row.until;
      this.keyPrints[at] = keyFingerprint(indicated.key);
      this.idPrints[at] = fingerprint(indicated.id);
      this.ranks[at] = indicated.tlpRank ?? defaultRank;
      this.gates[at] = row.isBarred ? 0 : indicated.gate;
      end += indicated.value.length + 1;
      this.#ends[at] = end;
      const next = rows[at + 1];
      if (next && levelOf(next) === levelOf(row)) return;
      this.bands.set(levelOf(row), { start, end: at + 1 });
      start = at + 1;
    });
  }

  valueAt(row: number): string {
    return this.#text.slice(row === 0 ? 0 : (this.#ends[row - 1] ?? 0) + 1, this.#ends[row]);
  }

  typeAt(row: number): string {
    return this.#typeNames[this.#types[row] ?? 0] ?? '';
  }
}
