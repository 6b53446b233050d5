import { hash } from 'node:crypto';
import { SECOND } from '../../../clock/duration.js';
import { rankOfTags } from '../../../mapping/publish/report.js';
import { tlpOfTag, tlpOfTags } from '../../../mapping/values/tlp-tags.js';
import { readUpstreamValue } from '../../../mapping/values/value.js';
import type { KnownEnclave } from '../../../store/facts/enclaves.js';
import { type HeldValue, NEEDS, type ReportFacts } from '../../../store/facts/facts.js';
import type { PulledReport, ReportProgress } from '../../../store/facts/reports.js';
import { findOwnWrites, type OwnWrite } from '../../../store/outbox/own-writes.js';
import { refang } from '../../../values/fang.js';
import { valueKey } from '../../../values/key.js';
import { failedAs } from '../../client/error.js';
import type { Report, TypedValue } from '../../client/records.js';
import { Doubter } from '../doubt.js';
import { spacingOf } from '../parts.js';
import { overlap, type Sync, serviceNow, warn, warnOfMalformed } from '../sync.js';
import { suspect, withRecord } from './record.js';
import { redactReport } from './redact.js';

export function heldValue({ mappings }: Sync, { type, value }: TypedValue): HeldValue {
  const read = readUpstreamValue(mappings, type, value);
  return { type, value, key: read.kind === 'unknown' ? valueKey(value) : read.key };
}

/** Makes the calls that one report needs. `report` is fit to be stored at any point, also after a failure. */
export class Reading {
  report: PulledReport;
  /** The detail, where it was read: it may name other enclaves. */
  record: Report | undefined;
  /** Whether the service now says, for the second time, that the enclave no longer has the report. */
  denied = false;
  /** Whether the published facts were given a stricter marking, ahead of the rest of the reading. */
  tightened = false;
  readonly #sync: Sync;
  readonly #enclave: KnownEnclave;

  constructor(sync: Sync, enclave: KnownEnclave, report: PulledReport) {
    this.#sync = sync;
    this.#enclave = enclave;
    this.report = report;
  }

  /** `isForeign` saves a query for a report that is already known not to be the bridge's own. */
  async run(isForeign: boolean): Promise<void> {
    if (this.#needs('detail') && !(await this.#readDetail())) return;
    const text = this.report.draft ?? this.report.facts;
    if (!text || this.report.stage === null) return;
    const { key, settings } = this.#enclave.collection;
    const { id } = this.report;
    const own = (await findOwnWrites(this.#sync.store.read, key, isForeign ? [] : [{ ...text, id }])).get(id);
    const kind = own?.republished ? 'republished' : own?.edited ? 'edited' : 'echo';
    this.#draft({ own: own && { kind, stixId: own.stixId, tlpRank: own.tlp } });

    if (own && kind === 'echo') {
      this.#draft({ values: [], tags: [], redaction: undefined }, this.report.needs);
      this.#progress({ doubts: undefined, unverified: undefined });
      return this.#finish(undefined);
    }
    if (own && !own.settled && !this.#overdue()) return this.retryLater();
    if (text.own?.kind === 'echo') this.report = { ...this.report, needs: NEEDS.values | NEEDS.tags };
    await this.#readContent(kind === 'edited' ? own : undefined, settings.redact);
  }

  /** Backs off: a second, then four times as long each time. */
  retryLater(): void {
    const now = this.#sync.clock.now();
    const { attempts = 0, waitingSince = now } = this.report.progress;
    this.#progress({ attempts: attempts + 1, waitingSince });
    const deadline = waitingSince + this.#sync.settings.extractionWait;
    const retryAt = now + this.#backoff(attempts);
    this.report = {
      ...this.report,
      stage: 'read',
      dueAt: deadline > now ? Math.min(retryAt, deadline) : retryAt,
    };
  }

  async #readContent(edited: OwnWrite | undefined, redact: boolean): Promise<void> {
    const { clock, service, settings, mappings } = this.#sync;
    const isFirst = this.report.facts === undefined;
    const isYoung = serviceNow(this.#sync) - this.report.updated < overlap(this.#sync);
    let extracting = false;
    if (this.#needs('values')) {
      if (!isFirst && this.#needs('tags') && this.#overdue()) {
        // Values that keep failing must not hide a stricter marking. The new text still gets a later look.
        await this.#readTags();
        this.report = { ...this.report, needs: this.report.needs | NEEDS.tags };
      }
      extracting = !(await this.#readValues(edited));
      if (this.#needs('detail') && !this.record) return;
      if (extracting && !this.#overdue()) return this.retryLater();
      if (!extracting && isYoung) this.#progress({ unverified: true });
    }
    const markingInDoubt = this.#needs('tags') && (await this.#readTags());
    const { draft, facts } = this.report;
    // New text must not go out under a marking that the service no longer states.
    if (markingInDoubt && (draft?.title !== facts?.title || draft?.body !== facts?.body)) {
      const dueAt = this.#doubter().dueAt('tag') ?? clock.now() + settings.syncInterval;
      this.report = { ...this.report, needs: this.report.needs | NEEDS.tags, lane: 'fresh', dueAt };
      return;
    }
    if (draft)
      this.#draft({ redaction: redact ? await redactReport(service, draft) : undefined }, NEEDS.redaction);

    const doubter = this.#doubter();
    const again = (doubter.dueAt('value') ? NEEDS.values : 0) | (doubter.dueAt('tag') ? NEEDS.tags : 0);
    this.report = { ...this.report, needs: this.report.needs | again };
    const { attempts = 0, waitingSince } = this.report.progress;
    const doubtAt = doubter.dueAt();
    const isUnmarked = tlpOfTags(mappings, draft?.tags ?? []) === undefined;
    if (doubtAt !== undefined)
      this.#finish({
        at: Math.max(doubtAt, clock.now() + (extracting ? settings.syncInterval : 0)),
        lane: 'fresh',
      });
    else if (extracting) this.#finish({ at: clock.now() + this.#backoff(attempts), lane: 'audit' });
    else if (isFirst && isYoung && isUnmarked && service.lacks('searchSubmissions')) {
      // A marking can only be added after a report is submitted, and adding it may leave `updated` alone.
      this.report = { ...this.report, needs: NEEDS.tags };
      this.#finish({ at: clock.now() + overlap(this.#sync), lane: 'audit' });
    } else this.#finish(undefined);
    if (!extracting) return;

    this.#progress({ attempts: attempts + 1, waitingSince });
    const message = `The service has not extracted the values of report ${this.report.id}. It is published with what is known, and asked for again.`;
    await warn(this.#sync, 'slow-extraction', this.report.id, message);
  }

  async #readDetail(): Promise<boolean> {
    const { service, clock, settings } = this.#sync;
    try {
      this.record = await service.getReport(this.report.id);
    } catch (error) {
      if (!failedAs(error, 'not-found', 'forbidden')) throw error;
    }
    const now = clock.now();
    if (this.record?.enclaveIds.includes(this.#enclave.id)) {
      this.report = withRecord(this.report, this.record, 'detail', this.report.lane, now);
      return true;
    }
    // A report that a listing shows, and the detail does not, may be too new for it.
    if (this.report.missingSince === null && !this.record && (this.report.progress.attempts ?? 0) < 3) {
      this.retryLater();
      return false;
    }
    const deniedAt = Math.min(this.report.progress.deniedAt ?? now, now);
    this.denied = now - deniedAt >= spacingOf(settings);
    this.#progress({ deniedAt });
    const dueAt = this.denied ? now + settings.syncInterval : deniedAt + spacingOf(settings);
    this.report = { ...suspect(this.report, this.report.lane, now), dueAt };
    return false;
  }

  /** False while the service is still extracting them. */
  async #readValues(edited: OwnWrite | undefined): Promise<boolean> {
    const listing = await this.#sync.service.reportValues(this.report.id).catch((error: unknown) => {
      if (failedAs(error, 'not-found')) return undefined;
      throw error;
    });
    if (!listing) return false;
    await warnOfMalformed(this.#sync, "a report's values", listing.malformed);
    // What the partner sent is served as the partner's.
    const sent = new Set(edited?.valueKeys);
    const fresh = new Map<string, HeldValue>();
    const whitelisted: string[] = [];
    for (const item of listing.items) {
      const held = heldValue(this.#sync, item);
      if (item.whitelisted) whitelisted.push(held.key);
      if (!sent.has(held.key)) fresh.set(`${held.key} ${held.type}`, held);
    }
    const { facts, draft } = this.report;
    // The report may have been edited since, in another enclave. Its detail is read first, and then these again.
    if (!this.record && draft && listsUnexplainedValues(draft, [...fresh.values()])) {
      this.report = { ...this.report, needs: this.report.needs | NEEDS.detail };
      return true;
    }
    const unread = new Set(listing.malformed.map((record) => record.id));
    const keys = new Set([...fresh.values()].map(({ key }) => key));
    const missed = draft?.values.filter(({ key }) => !keys.has(key)) ?? [];
    const [before, after] = missed.length > 0 ? [plainText(facts), plainText(draft)] : ['', ''];
    const doubter = this.#doubter();
    const values = doubter.merge(
      'value',
      missed.filter(({ value }) => !isEditedOut(value, before, after)),
      [...fresh.values(), ...missed.filter(({ value }) => unread.has(value))],
      ({ key }) => key,
    );
    // No values at all is also how an odd reply or an unfinished extraction looks.
    const isBare = listing.items.length === 0 && facts?.body !== draft?.body;
    // By text, so that the doubt of an earlier text does not confirm this one.
    doubter.merge('values-none', isBare ? [hash('sha1', draft?.body ?? '')] : [], [], String);
    // Reconciliation asks again for a value that could not be read.
    this.#progress({
      doubts: doubter.doubts,
      unverified: listing.malformed.length > 0 || undefined,
      whitelisted: whitelisted.length > 0 ? whitelisted : undefined,
    });
    this.#draft(
      { values: values.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key))) },
      NEEDS.values,
    );
    return true;
  }

  /** Returns whether the marking rests on a tag that this reply left out. */
  async #readTags(): Promise<boolean> {
    const { service, clock, mappings } = this.#sync;
    const filed = await service.reportTags(this.report.id);
    const tags = filed.map((tag) => tag.name);
    const doubter = this.#doubter();
    // Tags that the service files under another enclave count too: one of them might be the marking.
    const names = doubter.merge('tag', this.report.draft?.tags ?? [], tags, String);
    this.#progress({ doubts: doubter.doubts });
    const own = filed.filter(({ enclaveId }) => (enclaveId ?? this.#enclave.id) === this.#enclave.id);
    const isForeign = (name: string): boolean =>
      tags.includes(name)
        ? !own.some((tag) => tag.name === name)
        : !!this.report.draft?.foreignTags?.includes(name);
    const all = [...new Set(names)].sort();
    this.#draft(
      { tags: all, foreignTags: all.some(isForeign) ? all.filter(isForeign) : undefined },
      NEEDS.tags,
    );
    this.report = { ...this.report, tagsSeenAt: clock.now() };
    this.#tighten(names);
    return tlpOfTags(mappings, names) !== tlpOfTags(mappings, tags);
  }

  /** A stricter marking cannot wait for redaction and scores, which may keep failing. A looser one must. */
  #tighten(fresh: readonly string[]): void {
    const { mappings } = this.#sync;
    const { facts } = this.report;
    const outlet = { mappings, settings: this.#enclave.collection.settings };
    if (!facts || rankOfTags(outlet, fresh) <= rankOfTags(outlet, facts.tags)) return;
    const labels = facts.tags.filter((tag) => !tlpOfTag(mappings, tag));
    const tags = [...new Set([...labels, ...fresh.filter((tag) => tlpOfTag(mappings, tag))])].sort();
    this.report = { ...this.report, facts: { ...facts, tags } };
    this.tightened = true;
  }

  #finish(followUp: ReportProgress['followUp']): void {
    this.#progress({ followUp, attempts: undefined, waitingSince: undefined });
    this.report = { ...this.report, stage: 'score', dueAt: this.#sync.clock.now() };
  }

  #needs(what: keyof typeof NEEDS): boolean {
    return (this.report.needs & NEEDS[what]) !== 0;
  }

  #overdue(): boolean {
    const { clock, settings } = this.#sync;
    return clock.now() - (this.report.progress.waitingSince ?? clock.now()) >= settings.extractionWait;
  }

  #backoff(attempts: number): number {
    const { syncInterval, reconcileInterval } = this.#sync.settings;
    return Math.min(
      Math.min(SECOND, syncInterval) * 4 ** attempts,
      Math.max(reconcileInterval, syncInterval),
    );
  }

  #doubter(): Doubter {
    return new Doubter(this.report.progress.doubts, this.#sync.clock.now(), spacingOf(this.#sync.settings));
  }

  #draft(change: Partial<ReportFacts>, done = 0): void {
    const before = this.report.draft ?? this.report.facts;
    this.report = {
      ...this.report,
      draft: before && { ...before, ...change },
      needs: this.report.needs & ~done,
    };
  }

  #progress(change: ReportProgress): void {
    this.report = { ...this.report, progress: { ...this.report.progress, ...change } };
  }
}

/** When the text had a value and no longer has it, the text is the second witness. */
function isEditedOut(value: string, before: string, after: string): boolean {
  return before.includes(value.toLowerCase()) && !after.includes(value.toLowerCase());
}

/** Whether any of these values is neither known to be the report's nor found in its text. */
function listsUnexplainedValues(report: ReportFacts, listed: readonly HeldValue[]): boolean {
  const known = new Set(report.values.map(({ key }) => key));
  const text = plainText(report);
  return listed.some(({ key, value }) => !known.has(key) && !text.includes(value.toLowerCase()));
}

export function plainText(report: ReportFacts | undefined): string {
  return report ? refang(`${report.title}\n${report.body}`).toLowerCase() : '';
}
