import { tlpRank } from '../../stix/tlp.js';
import type { Mappings } from '../tables/mappings.js';
import { reportProperties } from '../values/report-fields.js';
import { tlpOfTag, tlpOfTags } from '../values/tlp-tags.js';
import type { Desired, Outlet } from './desired.js';

/** A report as it may be served: after redaction, where that applies. */
export interface ServedReport {
  readonly id: string;
  readonly title: string;
  readonly body: string;
  readonly created: number;
  readonly seen: number;
  readonly timeBegan?: number | undefined;
  readonly trackingId?: string | undefined;
  readonly url?: string | undefined;
  readonly tags: readonly string[];
  readonly tlpRank: number;
}

/** The strictest marking that the tags state, or else the collection's default. */
export function rankOfTags(
  { mappings, settings }: Pick<Outlet, 'mappings' | 'settings'>,
  tags: readonly string[],
): number {
  return tlpRank(tlpOfTags(mappings, tags) ?? settings.defaultTlp);
}

/** TLP tags become the marking, so they are no labels. */
export function labelsOfTags(mappings: Mappings, tags: readonly string[]): string[] {
  return [...new Set(tags.filter((tag) => tag.trim() !== '' && !tlpOfTag(mappings, tag)))].sort();
}

export function desiredReport(outlet: Outlet, report: ServedReport, objectIds: readonly string[]): Desired {
  const labels = labelsOfTags(outlet.mappings, report.tags);
  return {
    tlpRank: report.tlpRank,
    created: report.created,
    content: {
      ...reportProperties(outlet.mappings, {
        id: report.id,
        title: report.title,
        reportBody: report.body,
        externalTrackingId: report.trackingId,
        externalUrl: report.url,
        timeBegan: report.timeBegan,
        created: report.created,
        updated: report.seen,
      }),
      ...(labels.length > 0 && { labels }),
      // STIX forbids an empty list.
      object_refs: objectIds.length > 0 ? objectIds.toSorted() : [outlet.identityId],
    },
  };
}
