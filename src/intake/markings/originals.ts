// Platforms push back the reports that they polled, under ids of their own and at times without their markings.

import { isContainer } from '../../mapping/drafts/report.js';
import { labelTags } from '../../mapping/drafts/tags.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import { isJsonObject, type StixObject } from '../../stix/object.js';
import { slices, storable } from '../../store/batch.js';
import { subjectOf } from '../../store/facts/facts.js';
import { publishedReport } from '../../store/facts/reports.js';
import { findNewest } from '../../store/ledger/lookup.js';
import { findPublications } from '../../store/publications/publications.js';
import { fieldDigest } from '../outbox/edits.js';
import type { Scope } from '../scope.js';

type Source = Pick<Scope, 'tx' | 'collection' | 'mappings'>;

/** A report that the bridge publishes. */
interface Original {
  readonly id: string;
  readonly rank: number;
  readonly name: unknown;
  readonly tags: readonly string[];
  readonly digest: string;
}

/** The original of each of these objects that names one in its external references, and has its text. */
export async function findOriginals(
  { tx, collection, mappings }: Source,
  objects: readonly StixObject[],
): Promise<Map<StixObject, Original>> {
  const claims = new Map<StixObject, string>();
  for (const object of objects) {
    const reportId = isContainer(object.type) ? claimedReportId(mappings, object) : undefined;
    if (reportId !== undefined) claims.set(object, subjectOf('report', storable(reportId)));
  }
  const originals = new Map<string, Original>();
  for (const subjects of slices([...new Set(claims.values())])) {
    const publications = [...(await findPublications(tx, collection.key, subjects)).values()];
    const ids = publications.flatMap(({ id }) => id ?? []);
    const versions = await findNewest(tx, collection.key, ids);
    for (const { subject, id, tlp_rank: rank } of publications) {
      const json = versions.get(id ?? '')?.json;
      if (json === undefined) continue;
      const report: StixObject = JSON.parse(json);
      const { tags } = labelTags(mappings, report, Number.POSITIVE_INFINITY);
      originals.set(subject, { id: report.id, rank, name: report.name, tags, digest: digestOf(report) });
    }
  }
  const found = new Map<StixObject, Original>();
  for (const [object, subject] of claims) {
    const original = originals.get(subject);
    if (original?.digest === digestOf(object)) found.set(object, original);
  }
  return found;
}

/** Whether a pushed report adds nothing to its original: no other name, no value, no label, no stricter marking. */
export async function isMereCopy(
  source: Source,
  container: StixObject,
  { rank, tags, keys }: { rank: number | null; tags: readonly string[]; keys: readonly string[] },
): Promise<boolean> {
  const original = (await findOriginals(source, [container])).get(container);
  if (!original || original.name !== container.name || (rank ?? 0) > original.rank) return false;
  const facts = await publishedReport(source.tx, source.collection.key, original.id);
  const held = new Set(facts?.values.map(({ key }) => key));
  return tags.every((tag) => original.tags.includes(tag)) && keys.every((key) => held.has(key));
}

function claimedReportId(
  { reportFields }: Mappings,
  { external_references }: StixObject,
): string | undefined {
  const row = reportFields.publish.externalReferences.find(({ field }) => field === 'id');
  if (!row || !Array.isArray(external_references)) return undefined;
  const reference = external_references.filter(isJsonObject).find((it) => it.source_name === row.sourceName);
  const reportId = reference?.[row.property];
  return typeof reportId === 'string' ? reportId : undefined;
}

function digestOf({ description }: StixObject): string {
  return fieldDigest(typeof description === 'string' ? description : '');
}
