import { isContainer, memberIds, twinsOf } from '../mapping/drafts/report.js';
import { timestampKey } from '../stix/timestamp.js';
import { slices } from '../store/batch.js';
import { findVersions, readVersions, type VersionHead } from '../store/ledger/lookup.js';
import { type Candidate, jsonOf } from './candidates.js';
import type { Scope } from './scope.js';

const NOT_LOADED = '{}';

/** Defaults that one text spells out and another omits add no more than this. */
const DEFAULTS_BYTES = 200;

/** Reading a shorter text costs less than finding out that it is not needed. */
const ALWAYS_READ_BYTES = 2 ** 14;

/** A version that is stored, or that came earlier in this request. */
export type Known = Pick<
  VersionHead,
  'version' | 'versionKey' | 'owner' | 'gate' | 'tlpRank' | 'revoked' | 'withheld'
> &
  Partial<Pick<VersionHead, 'dateAdded' | 'size'>> & {
    /** Its text, for the versions that a candidate is compared with; or the candidate that it came as. */
    source: string | Candidate;
  };

export function textOf(known: Known): string {
  if (typeof known.source !== 'string') known.source = jsonOf(known.source);
  return known.source;
}

/** Such a version is not compared with what was posted, or each small copy would cost its size. */
export function isFarLonger(size: number, posted: string): boolean {
  return size > 2 * Buffer.byteLength(posted) + DEFAULTS_BYTES;
}

/** What the collection holds under the ids of one request, kept up to date as its objects are accepted. */
export class History {
  /** As the ledger was before the request. */
  readonly stored: ReadonlyMap<string, VersionHead[]>;
  readonly #newest = new Map<string, Known>();
  readonly #versions = new Map<string, Known>();

  private constructor(stored: History['stored']) {
    this.stored = stored;
  }

  static async load(scope: Scope, candidates: readonly Candidate[]): Promise<History> {
    const { tx, collection } = scope;
    const related = collection.upstream.update
      ? []
      : candidates.flatMap(({ object }) =>
          isContainer(object.type) ? [...twinsOf(object.id), ...memberIds(object)] : [],
        );
    const ids = candidates.map(({ object }) => object.id).concat(related);
    const history = new History(await findVersions(tx, collection.key, ids));
    if (history.stored.size === 0) return history;

    for (const [id, heads] of history.stored) {
      for (const head of heads) history.add(id, Object.assign(head, { source: NOT_LOADED }));
    }
    for (const slice of slices(candidates)) await history.#loadTexts(scope, slice);
    return history;
  }

  /** Loads the version with each candidate's own `modified`, and the newest unless its owner is just replacing it. */
  async #loadTexts({ tx, collection, pusher }: Scope, candidates: readonly Candidate[]): Promise<void> {
    const compared = new Map<number, Known>();
    for (const candidate of candidates) {
      const { object, version } = candidate;
      const newest = this.newest(object.id);
      if (!newest) continue;
      const isOwn = newest.owner === pusher.id;
      const same = version ? this.version(object.id, timestampKey(version)) : newest;
      // These are read for a pattern, for an edit, or for values that cannot be taken back.
      const isParsed =
        object.type === 'indicator' || newest.owner === null || (isOwn && !collection.upstream.update);
      for (const head of isOwn && collection.upstream.update ? [same] : [same, newest]) {
        const { dateAdded = 0, size = 0 } = head ?? {};
        if (head?.source !== NOT_LOADED || compared.has(dateAdded)) continue;
        if (isParsed || size <= ALWAYS_READ_BYTES || !isFarLonger(size, jsonOf(candidate)))
          compared.set(dateAdded, head);
      }
    }
    for (const { dateAdded, json } of await readVersions(tx, [...compared.keys()])) {
      const head = compared.get(dateAdded);
      if (head) head.source = json;
    }
  }

  newest(id: string): Known | undefined {
    return this.#newest.get(id);
  }

  version(id: string, versionKey: string): Known | undefined {
    const newest = this.#newest.get(id);
    return newest?.versionKey === versionKey ? newest : this.#versions.get(`${id} ${versionKey}`);
  }

  add(id: string, known: Known): void {
    const newest = this.#newest.get(id);
    const [later, earlier] =
      newest && newest.versionKey > known.versionKey ? [newest, known] : [known, newest];
    this.#newest.set(id, later);
    if (earlier && earlier !== later) this.#versions.set(`${id} ${earlier.versionKey}`, earlier);
  }
}
