import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Clock } from '../../clock/clock.js';
import { MINUTE, SECOND } from '../../clock/duration.js';
import { type TlpLevel, tlpRank } from '../../stix/tlp.js';
import type { Collection } from '../../store/collections.js';
import { textDigest } from '../../store/outbox/own-writes.js';
import type { Part } from '../../store/outbox/parts.js';
import { failedAs, UpstreamError } from '../client/error.js';
import { unlessNotFound } from '../client/lane.js';
import type { Report, ReportContent } from '../client/records.js';
import type { Service } from '../client/service.js';

/** For this long after a write, a 404 means that the service is still working on the report. */
const PROCESSING_MS = 15 * MINUTE;

/** After that, it takes two 404s this far apart to believe that the report was deleted. */
const CONFIRMATION_MS = 10 * SECOND;

const DIGESTS_KEPT = 100;

const guid = z.guid();

/** The report cannot be reached yet, and the service is otherwise well. */
export class NotYet extends Error {
  override readonly name = 'NotYet';
}

/** Why a part was left as it is. */
export type Obstacle = 'edited' | 'gone' | 'frozen';

export type PartText = Omit<ReportContent, 'enclaveId' | 'externalTrackingId'>;

export interface Wanted {
  readonly content: PartText;
  readonly keys: readonly string[];
  readonly marking: string | undefined;
  readonly labels: readonly string[];
}

export interface Link {
  readonly service: Service;
  readonly clock: Clock;
  readonly collection: Collection;
  levelOfTag(tag: string): TlpLevel | undefined;
  save(part: Part): Promise<void>;
}

/** Brings one upstream report in line with what is wanted. Each step is recorded before it is taken. */
export class PartWriter {
  readonly warnings: string[] = [];
  /** Whether a write of other text went unanswered and has not shown up: it might still land, on top of this one. */
  mayBeOvertaken = false;
  readonly #link: Link;
  readonly #part: Part;
  readonly #enclaveId: string;

  constructor(link: Link, part: Part) {
    this.#link = link;
    this.#part = part;
    this.#enclaveId = link.collection.enclaveId ?? '';
  }

  async write(wanted: Wanted): Promise<Obstacle | undefined> {
    const part = this.#part;
    const loosens = this.#loosens(wanted.marking);
    const obstacle = await this.#writeText(wanted, loosens);
    // The partner's marking says nothing of what an analyst wrote.
    const tags = obstacle && loosens ? { ...wanted, marking: undefined } : wanted;
    if (obstacle !== 'gone' && !(await this.#writeTags(tags, obstacle === undefined))) return 'gone';
    if (!part.settled) await this.#link.save(Object.assign(part, { settled: true, unconfirmed: false }));
    return obstacle;
  }

  /** Deletes the report, or where that is not allowed puts `blank` in its place. An analyst's edit stays. */
  async erase(blank: PartText): Promise<Obstacle | undefined> {
    const { service, save } = this.#link;
    const part = this.#part;
    const found = await this.#inspect();
    if (found === 'edited') return found;
    if (found === 'absent' && part.reportId !== null) throw new NotYet('The report cannot be read yet');
    try {
      if (found !== 'gone' && part.reportId !== null) await service.deleteReport(part.reportId);
    } catch (error) {
      if (failedAs(error, 'unsupported', 'forbidden')) {
        return this.write({ content: blank, keys: [], marking: undefined, labels: [] });
      }
      if (!failedAs(error, 'not-found')) throw error;
    }
    part.tags.clear();
    await save(
      Object.assign(part, { reportId: null, digest: null, writtenAt: null, keys: [], settled: false }),
    );
    return undefined;
  }

  /** Whether this marking is looser than the one that the upstream report has. No tag means the default. */
  #loosens(marking: string | undefined): boolean {
    const { levelOfTag, collection } = this.#link;
    const rankOf = (tags: readonly string[]): number => {
      const ranks = tags.flatMap((tag) => levelOfTag(tag) ?? []).map(tlpRank);
      return ranks.length > 0 ? Math.max(...ranks) : tlpRank(collection.settings.defaultTlp);
    };
    const { writtenAt, tags } = this.#part;
    return writtenAt !== null && rankOf(marking ? [marking] : []) < rankOf([...tags.keys()]);
  }

  async #writeText({ content, keys, marking }: Wanted, loosens: boolean): Promise<Obstacle | undefined> {
    const part = this.#part;
    const digest = textDigest(content);
    const fields = createHash('sha256').update(JSON.stringify(content)).digest('base64url').slice(0, 22);
    const isWritten = part.digest === digest && part.fields === fields;
    if (isWritten && !loosens) return undefined;

    const found = part.writtenAt === null ? 'absent' : await this.#inspect();
    if (found === 'edited' || found === 'gone') return found;
    if (isWritten) return undefined;
    const held = typeof found === 'object' ? textDigest(found) : undefined;
    if (held === digest && part.fields === fields) {
      await this.#link.save(Object.assign(part, { digest, keys }));
      return undefined;
    }
    if (part.reportId !== null && !this.#link.collection.upstream.update) return 'frozen';
    const unanswered = part.digest === null && part.writtenAt !== null ? part.digests.at(-1) : undefined;
    this.mayBeOvertaken = unanswered !== undefined && unanswered !== held && unanswered !== digest;

    // A stricter marking goes on before the text that needs it.
    if (held !== undefined && marking)
      await this.#addTag(marking).catch((error) => this.#unlessMissing(error));
    const lostTrackingId = typeof found === 'object' && found.externalTrackingId === undefined;
    await this.#send({ digest, fields, keys }, () => this.#submit(content, lostTrackingId));
    return undefined;
  }

  async #send(
    { digest, fields, keys }: { digest: string; fields: string; keys: readonly string[] },
    submit: () => Promise<string>,
  ): Promise<void> {
    const { save, clock } = this.#link;
    const part = this.#part;
    const before = { ...part };
    const digests = [...part.digests.filter((known) => known !== digest), digest].slice(-DIGESTS_KEPT);
    await save(
      Object.assign(part, { digests, digest: null, fields, keys, writtenAt: clock.now(), settled: false }),
    );
    try {
      const reportId = await submit();
      if (reportId !== part.reportId) {
        this.#checkNewId(reportId);
        part.tags.clear();
        part.unconfirmed = true;
      }
      await save(Object.assign(part, { reportId, digest, missingSince: null }));
    } catch (error) {
      if (error instanceof UpstreamError && error.kind !== 'unknown-outcome')
        await save(Object.assign(part, before));
      throw error;
    }
  }

  /** A gateway may have answered for the service. The next try then looks for the report by its tracking id. */
  #checkNewId(reportId: string): void {
    const replacesKnownId = this.#part.reportId !== null && this.#link.collection.upstream.read;
    if (guid.safeParse(reportId).success && !replacesKnownId) return;
    const message = "The reply to a write did not give the report's id, so it may not have arrived";
    throw new UpstreamError('bad-reply', message, { mayHaveWritten: true });
  }

  async #submit(content: PartText, lostTrackingId: boolean): Promise<string> {
    const { service } = this.#link;
    const { reportId, trackingId } = this.#part;
    const report = { ...content, enclaveId: this.#enclaveId, externalTrackingId: trackingId };
    try {
      if (!lostTrackingId || reportId === null) return await service.upsertReport(report);
      // An upsert would not find it, and would make a second.
      await service.updateReport(reportId, report);
      return reportId;
    } catch (error) {
      // The service's rules for this field are not fully known, and it is not worth a report.
      if (content.externalUrl === undefined || !failedAs(error, 'refused')) throw error;
      return this.#submit({ ...content, externalUrl: undefined }, lostTrackingId);
    }
  }

  async #inspect(): Promise<Report | 'absent' | 'unreadable' | 'edited' | 'gone'> {
    const { service, collection } = this.#link;
    const part = this.#part;
    if (!collection.upstream.read) return 'unreadable';
    const report = part.reportId
      ? ((await unlessNotFound(service.getReport(part.reportId))) ?? (await this.#findAgain()))
      : await unlessNotFound(service.getReportByTrackingId(part.trackingId));
    if (!report) return part.reportId !== null && (await this.#isDeleted()) ? 'gone' : 'absent';
    Object.assign(part, { reportId: report.id, unconfirmed: false, missingSince: null });
    if (!report.enclaveIds.includes(this.#enclaveId)) return 'gone';
    const isRenamed = (report.externalTrackingId ?? part.trackingId) !== part.trackingId;
    return isRenamed || !part.digests.includes(textDigest(report)) ? 'edited' : report;
  }

  /** After a 404 for its id, which may never have been the report's, looks for it by its tracking id. */
  async #findAgain(): Promise<Report | undefined> {
    const { service, collection, save } = this.#link;
    const part = this.#part;
    if (!collection.upstream.read) return undefined;
    const report = await unlessNotFound(service.getReportByTrackingId(part.trackingId));
    // A copy in another enclave keeps the tracking id.
    if (!report?.enclaveIds.includes(this.#enclaveId)) return undefined;
    if (report.id !== part.reportId) {
      for (const tag of part.tags.keys()) part.tags.set(tag, 'unsure');
      Object.assign(part, { reportId: report.id, digest: null });
    }
    await save(Object.assign(part, { unconfirmed: false, missingSince: null }));
    return report;
  }

  /** What a 404 means. False while the report is new. */
  async #isDeleted(): Promise<boolean> {
    const now = this.#link.clock.now();
    const part = this.#part;
    // Either time may be in the future, if the clock was set back.
    if (Math.abs(now - (part.writtenAt ?? 0)) < PROCESSING_MS) return false;
    if (part.missingSince === null || part.missingSince > now)
      await this.#link.save(Object.assign(part, { missingSince: now }));
    if (now - (part.missingSince ?? now) < CONFIRMATION_MS) throw new NotYet('The report seems to be gone');
    if (!part.unconfirmed) return true;
    const unwritten = { reportId: null, unconfirmed: false, digest: null, missingSince: null };
    await this.#link.save(Object.assign(part, unwritten));
    throw new NotYet('The report never appeared, and will be sent again');
  }

  /** False when the report turns out to be gone. */
  async #writeTags({ marking, labels }: Wanted, mayLoosen: boolean): Promise<boolean> {
    const { save, levelOfTag } = this.#link;
    const part = this.#part;
    const wanted = marking ? [marking, ...labels] : labels;
    const missing = wanted.filter((tag) => (part.tags.get(tag) ?? 'unsure') === 'unsure');
    const stale = [...part.tags.keys()].filter(
      (tag) => !wanted.includes(tag) && (mayLoosen || !levelOfTag(tag)),
    );
    if (missing.length + stale.length === 0) return true;

    for (const tag of missing) part.tags.set(tag, 'unsure');
    for (const tag of stale)
      part.tags.get(tag) === 'refused' ? part.tags.delete(tag) : part.tags.set(tag, 'unsure');
    await save(Object.assign(part, { settled: false }));
    try {
      for (const tag of missing) await (tag === marking ? this.#addTag(tag) : this.#addLabel(tag));
      for (const tag of stale) if (part.tags.has(tag)) await this.#removeTag(tag);
      part.missingSince = null;
      return true;
    } catch (error) {
      await save(part);
      this.#unlessMissing(error);
      if (!(await this.#findAgain()) && (await this.#isDeleted())) return false;
      throw new NotYet('The report cannot be tagged yet');
    }
  }

  async #addTag(tag: string): Promise<void> {
    const part = this.#part;
    if (part.tags.get(tag) === 'on') return;
    if (!part.tags.has(tag))
      await this.#link.save(Object.assign(part, { tags: part.tags.set(tag, 'unsure') }));
    await this.#link.service.addTag(part.reportId ?? '', this.#enclaveId, tag);
    part.tags.set(tag, 'on');
    part.unconfirmed = false;
  }

  async #addLabel(tag: string): Promise<void> {
    try {
      await this.#addTag(tag);
    } catch (error) {
      this.warnings.push(tagWarning('refused the label', tag, error));
      this.#part.tags.set(tag, 'refused');
    }
  }

  async #removeTag(tag: string): Promise<void> {
    try {
      await this.#link.service.removeTag(this.#part.reportId ?? '', this.#enclaveId, tag);
    } catch (error) {
      this.warnings.push(tagWarning('did not remove the tag', tag, error));
    }
    this.#part.tags.delete(tag);
  }

  #unlessMissing(error: unknown): void {
    if (!failedAs(error, 'not-found')) throw error;
  }
}

/** The warning for a tag call that the service will never accept. Any other error is thrown again. */
export function tagWarning(what: string, tag: string, error: unknown): string {
  if (!(error instanceof Error) || !failedAs(error, 'refused', 'forbidden', 'unsupported', 'too-large'))
    throw error;
  return `The service ${what} ${JSON.stringify(tag)} (${error.message}).`;
}
