import { bridgeId } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { formatTimestamp, timestampMillis } from '../../stix/timestamp.js';
import { tlpMarking, tlpOfRank } from '../../stix/tlp.js';
import type { Mappings } from '../tables/mappings.js';
import type { Desired, Outlet } from './desired.js';
import { type PeakConfidence, revokedIndicator } from './revocation.js';

type Content = Readonly<Record<string, unknown>>;

export interface VersionStamp {
  readonly type: string;
  readonly id: string;
  readonly created: number;
  readonly modified: number;
}

/** Ids are published and stored, so this can never change. A subject's generations count from 1. */
export function idOfSubject(type: string, collectionId: string, subject: string, generation: number): string {
  return bridgeId(type, collectionId, subject, generation);
}

/** The id of a view's copy. It can never change either. */
export function idOfCopy(
  type: string,
  viewId: string,
  subject: string,
  rank: number,
  generation: number,
): string {
  return bridgeId(type, viewId, subject, rank, generation);
}

export function markingOfRank({ tlp }: Mappings, rank: number): StixObject {
  return tlpMarking(tlpOfRank(rank), tlp.markingVersion);
}

/** All of an object's properties but its id and version. */
export function fullContent(outlet: Outlet, type: string, { content, tlpRank }: Desired): Content {
  if (type === 'identity') return content;
  return {
    created_by_ref: outlet.identityId,
    ...content,
    object_marking_refs: [markingOfRank(outlet.mappings, tlpRank).id],
  };
}

export function renderVersion({ type, id, created, modified }: VersionStamp, content: Content): StixObject {
  return {
    type,
    spec_version: '2.1',
    id,
    created: formatTimestamp(created),
    modified: formatTimestamp(modified),
    ...content,
  };
}

/** What is left of an object in its revocation. A withdrawn report's text is not. */
export function remainsOf(type: string, content: Content): Content {
  if (type !== 'report') return content;
  const { created_by_ref, published, report_types, object_marking_refs } = content;
  return {
    created_by_ref,
    name: 'Withdrawn report',
    published,
    report_types,
    object_refs: [created_by_ref],
    object_marking_refs,
  };
}

export function renderRevocation(
  stamp: VersionStamp,
  remains: Content,
  peak: PeakConfidence,
  now: number,
): StixObject {
  const content = stamp.type === 'indicator' ? revokedIndicator(remains, peak, now) : remains;
  return renderVersion(stamp, { ...content, revoked: true });
}

export function nextStamp({ type, id, created, modified }: StixObject, now: number): VersionStamp {
  return {
    type,
    id,
    created: timestampMillis(String(created)),
    modified: Math.max(now, timestampMillis(String(modified)) + 1),
  };
}
