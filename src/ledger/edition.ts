import { hash } from 'node:crypto';
import type { Absence, Desired, Outlet } from '../mapping/publish/desired.js';
import { peakConfidence } from '../mapping/publish/revocation.js';
import {
  fullContent,
  idOfSubject,
  markingOfRank,
  remainsOf,
  renderRevocation,
  renderVersion,
} from '../mapping/publish/version.js';
import type { Collection } from '../store/collections.js';
import { splitSubject } from '../store/facts/facts.js';
import { appendVersions, type NewVersion } from '../store/ledger/append.js';
import { findVersions } from '../store/ledger/lookup.js';
import { removeVersions } from '../store/ledger/remove.js';
import { findPublications, savePublications } from '../store/publications/publications.js';
import type { PublicationRow } from '../store/schema/pull.js';
import type { Db } from '../store/store.js';

export interface Change {
  readonly subject: string;
  readonly type: string;
  readonly kind: 'added' | 'changed' | 'revoked';
}

export interface LiveObject {
  readonly id: string;
  readonly tlpRank: number;
  readonly created: number;
}

interface Draft {
  readonly row: PublicationRow;
  readonly kind: Change['kind'];
  readonly content: Readonly<Record<string, unknown>>;
}

/**
 * One transaction's changes to a collection. It compares what is desired with what is published, and issues
 * the versions, revocations and new ids that close the gap, in the order in which it was asked.
 */
export class Edition {
  /** The subjects whose id appeared, went or changed: what refers to them is out of date. */
  readonly reissued: string[] = [];
  readonly #tx: Db;
  readonly #collection: Collection;
  readonly #now: number;
  readonly #rows = new Map<string, PublicationRow>();
  readonly #wasKnown = new Map<string, boolean>();
  readonly #unsaved = new Set<string>();
  readonly #drafts: Draft[] = [];
  readonly #markings = new Map<number, NewVersion>();

  constructor(tx: Db, collection: Collection, now: number) {
    this.#tx = tx;
    this.#collection = collection;
    this.#now = now;
  }

  async publish(outlet: Outlet, wanted: ReadonlyMap<string, Desired | Absence>): Promise<void> {
    await this.load([...wanted.keys()]);
    for (const [subject, desired] of wanted) {
      if (typeof desired === 'string') this.#withhold(subject, desired);
      else this.#issue(outlet, subject, desired);
    }
  }

  /** Needs no mappings, so a command can do it without knowing how the server is configured. */
  async revoke(subjects: readonly string[], reason: Absence): Promise<void> {
    await this.load(subjects);
    for (const subject of subjects) if (this.live(subject)) this.#withhold(subject, reason);
  }

  /** The object of a subject that this edition has been given, if it has one. */
  live(subject: string): LiveObject | undefined {
    const row = this.#rows.get(subject);
    return row?.id ? { id: row.id, tlpRank: row.tlp_rank, created: row.created } : undefined;
  }

  /** The marking of a loaded subject's object, live or revoked, if it ever had one. */
  lastRank(subject: string): number | undefined {
    const row = this.#rows.get(subject);
    return row?.generation ? row.tlp_rank : undefined;
  }

  /** `changedUpstream` says whether a subject may come back after a caller deleted its object. */
  async commit(changedUpstream: (subject: string) => boolean): Promise<Change[]> {
    const { key, settings } = this.#collection;
    const markings = [...this.#markings.values()];
    const ids = this.#drafts.flatMap(({ row }) => row.id ?? []);
    const stored = await findVersions(this.#tx, key, [...ids, ...markings.map(({ object }) => object.id)]);
    // Anyone can derive these ids, and a copy that a partner pushed first must not stand over ours.
    const copies = ids.flatMap((id) => stored.get(id)?.filter(({ owner }) => owner !== null) ?? []);
    if (copies.length > 0)
      await removeVersions(
        this.#tx,
        key,
        copies.map((copy) => copy.dateAdded),
        this.#now,
      );

    const versions = markings.filter(({ object }) => !stored.has(object.id));
    const changes: Change[] = [];
    const unserved: number[] = [];
    for (const draft of this.#drafts) {
      const { subject, type, id } = draft.row;
      const earlier = stored.get(id ?? '')?.filter(({ owner }) => owner === null) ?? [];
      if (draft.kind === 'changed' && earlier.length === 0 && !changedUpstream(subject)) continue;
      versions.push(this.#render(draft));
      changes.push({ subject, type, kind: draft.kind });
      // Text that was withdrawn, or redacted by an older list of terms, must not be served as an old version.
      if (type === 'report' && (draft.kind === 'revoked' || settings.redact))
        unserved.push(...earlier.map((version) => version.dateAdded));
    }
    await appendVersions(this.#tx, key, versions, this.#now, copies.length > 0 ? undefined : stored);
    if (unserved.length > 0) await removeVersions(this.#tx, key, unserved, this.#now);
    await savePublications(
      this.#tx,
      [...this.#unsaved].flatMap((subject) => this.#rows.get(subject) ?? []),
    );
    return changes;
  }

  /** Reads what is published for these subjects, unless it has been read already. */
  async load(subjects: readonly string[]): Promise<void> {
    const unread = subjects.filter((subject) => !this.#wasKnown.has(subject));
    const rows = await findPublications(this.#tx, this.#collection.key, unread);
    for (const subject of unread) this.#wasKnown.set(subject, rows.has(subject));
    for (const [subject, row] of rows) this.#rows.set(subject, row);
  }

  /** Whether a loaded subject had never been published or withheld before this edition. */
  isNew(subject: string): boolean {
    return this.#wasKnown.get(subject) === false;
  }

  #issue(outlet: Outlet, subject: string, desired: Desired): void {
    const { stixType: type } = splitSubject(subject);
    const basis = desired.basis ?? '';
    const before = this.#rows.get(subject);
    // Those who hold it at the looser marking must be told, and revocation is final.
    if (before?.id && (desired.tlpRank > before.tlp_rank || basis !== before.basis))
      this.#withhold(subject, 'not-held');

    const content = fullContent(outlet, type, desired);
    const json = JSON.stringify(content);
    const digest = hash('sha1', json, 'base64');
    const current = this.#rows.get(subject);
    if (current?.id && current.digest === digest) return;

    const remains = remainsOf(type, content);
    const row = current?.id
      ? { ...current, modified: Math.max(this.#now, current.modified + 1) }
      : this.#generation(subject, desired);
    row.tlp_rank = desired.tlpRank;
    row.digest = digest;
    row.peak_confidence = peakConfidence(content, current?.id ? current.peak_confidence : undefined);
    row.remains = remains === content ? json : JSON.stringify(remains);
    this.#save(row);
    this.#drafts.push({ row, kind: current?.id ? 'changed' : 'added', content });
    if (!current?.id) this.reissued.push(subject);
    if (type !== 'identity' && !this.#markings.has(desired.tlpRank)) {
      const object = markingOfRank(outlet.mappings, desired.tlpRank);
      this.#markings.set(desired.tlpRank, { object, tlpRank: desired.tlpRank, owner: null });
    }
  }

  #generation(subject: string, { created, basis = '' }: Desired): PublicationRow {
    const row = this.#rows.get(subject) ?? this.#blank(subject);
    const generation = row.generation + 1;
    const id = idOfSubject(row.type, this.#collection.id, subject, generation);
    // The service's clock may run ahead of ours, and `modified` cannot precede `created`.
    return {
      ...row,
      generation,
      id,
      reason: null,
      basis,
      created: Math.min(created, this.#now),
      modified: this.#now,
    };
  }

  #withhold(subject: string, reason: Absence): void {
    const row = this.#rows.get(subject);
    if (row?.id) {
      const revoked = { ...row, modified: Math.max(this.#now, row.modified + 1) };
      this.#drafts.push({ row: revoked, kind: 'revoked', content: JSON.parse(row.remains) });
      this.reissued.push(subject);
    } else if (reason === (row?.reason ?? 'not-held')) return;
    this.#save({ ...(row ?? this.#blank(subject)), id: null, reason, basis: '', digest: '', remains: '' });
  }

  #render({ row, kind, content }: Draft): NewVersion {
    const stamp = { type: row.type, id: row.id ?? '', created: row.created, modified: row.modified };
    const object =
      kind === 'revoked'
        ? renderRevocation(stamp, content, row.peak_confidence, this.#now)
        : renderVersion(stamp, content);
    return { object, tlpRank: row.tlp_rank, owner: null };
  }

  #save(row: PublicationRow): void {
    this.#rows.set(row.subject, row);
    this.#unsaved.add(row.subject);
  }

  #blank(subject: string): PublicationRow {
    return {
      collection: this.#collection.key,
      subject,
      type: splitSubject(subject).stixType,
      generation: 0,
      id: null,
      reason: null,
      tlp_rank: 0,
      created: 0,
      modified: 0,
      basis: '',
      digest: '',
      remains: '',
      peak_confidence: null,
    };
  }
}
