import { isContainer, memberIds, twinsOf } from '../mapping/drafts/report.js';
import { timestampKey } from '../stix/timestamp.js';
import { findVersions, readVersions, type VersionHead } from '../store/ledger/lookup.js';
import { type Candidate, jsonOf } from './candidates.js';
import type { Scope } from './scope.js';
import { slices } from './slices.js';

const NOT_LOADED = '{}';

/** A version that is stored, or that came earlier in this request. */
export type Known = Pick<
  VersionHead,
  'version' | 'versionKey' | 'owner' | 'gate' | 'tlpRank' | 'revoked' | 'withheld'
> & {
  /** Its text, for the versions that a candidate is compared with; or the candidate that it came as. */
  source: string | Candidate;
};

export function textOf(known: Known): string {
  if (typeof known.source !== 'string') known.source = jsonOf(known.source);
  return known.source;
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
      const newest = heads.at(-1);
      if (newest) history.add(id, Object.assign(newest, { source: NOT_LOADED }));
    }
    for (const slice of slices(candidates)) await history.#loadTexts(scope, slice);
    return history;
  }

  /** Loads the version with each candidate's own `modified`, and the newest unless its owner is just replacing it. */
  async #loadTexts({ tx, collection, pusher }: Scope, candidates: readonly Candidate[]): Promise<void> {
    const posted = new Set<string>();
    for (const { object, version } of candidates) {
      const key = version ? timestampKey(version) : this.newest(object.id)?.versionKey;
      posted.add(`${object.id} ${key}`);
    }
    const compared = new Map<number, VersionHead>();
    for (const id of new Set(candidates.map(({ object }) => object.id))) {
      for (const head of this.stored.get(id) ?? []) {
        const isReplaced = head.owner === pusher.id && collection.upstream.update;
        if ((head.newest && !isReplaced) || posted.has(`${id} ${head.versionKey}`))
          compared.set(head.dateAdded, head);
      }
    }
    for (const { dateAdded, id, json } of await readVersions(tx, [...compared.keys()])) {
      const head = compared.get(dateAdded);
      if (head) this.add(id, Object.assign(head, { source: json }));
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
