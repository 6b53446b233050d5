import { holdsRight, mayRead, maySee } from '../../access/clearance.js';
import { keptMappings } from '../../config/kept.js';
import { UserError } from '../../errors/user-error.js';
import { markingOf } from '../../ledger/reader.js';
import { memberIds } from '../../mapping/drafts/report.js';
import { namedValues } from '../../mapping/values/named.js';
import { isIdentifier } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { stringsOf } from '../../stix/object.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { slices } from '../../store/batch.js';
import type { Collection } from '../../store/collections.js';
import { listCollections } from '../../store/collections.js';
import { browse } from '../../store/ledger/browse.js';
import { findNewest, type StoredVersion } from '../../store/ledger/lookup.js';
import { ownerIdOf } from '../import.js';
import { type Context, requireCollection } from '../operation.js';
import { isFiled } from './objects.js';

export interface ReportSummary {
  readonly id: string;
  readonly collection: string;
  readonly title: string;
  readonly tags: readonly string[];
  readonly tlp: TlpLevel;
  readonly created: string;
  readonly modified: string;
  /** Filed here, pushed as STIX, or read from the service. */
  readonly origin: 'filed' | 'pushed' | 'service';
  readonly removed: boolean;
}

export interface ReportDetail extends ReportSummary {
  readonly text: string;
  /** `type` is a row of the indicator type table, or a STIX type such as `vulnerability`. */
  readonly values: readonly { type: string | null; value: string; confidence: number | null }[];
}

export interface StoredReport {
  readonly collection: Collection;
  readonly version: StoredVersion;
  readonly object: StixObject;
}

/** A collection that republishes withholds what was filed. Its author can still reach it, and so can a manager. */
function isVisible({ operator }: Context, collection: Collection, version: StoredVersion): boolean {
  const mayReach =
    !version.withheld || version.owner === ownerIdOf(operator) || holdsRight(operator, collection, 'manage');
  return mayReach && maySee(operator, collection, { gate: version.gate });
}

async function collectionsOf({ store, operator }: Context, name: string | undefined): Promise<Collection[]> {
  if (name !== undefined) return [await requireCollection(store.read, operator, name)];
  return (await listCollections(store.read)).filter(
    (each) => each.kind !== 'view' && mayRead(operator, each),
  );
}

/** The reports that the operator may see, the last changed first. `search` is looked for in titles and texts. */
export async function listReports(
  context: Context,
  {
    collection: name,
    tag,
    search,
    limit = 50,
  }: {
    collection?: string | undefined;
    tag?: string | undefined;
    search?: string | undefined;
    limit?: number | undefined;
  } = {},
): Promise<{ reports: ReportSummary[]; more: boolean }> {
  const found: { at: number; summary: ReportSummary }[] = [];
  const matches = ({ name, description, labels }: StixObject): boolean =>
    (tag === undefined || stringsOf(labels).some((label) => label.toLowerCase() === tag.toLowerCase())) &&
    (search === undefined || `${name}\n${description ?? ''}`.toLowerCase().includes(search.toLowerCase()));
  for (const collection of await collectionsOf(context, name)) {
    const enough = found.length + limit + 1;
    for await (const { versions } of browse(context.store.read, {
      collection: collection.key,
      ceiling: context.operator.maxTlp,
      defaultTlp: collection.settings.defaultTlp,
      before: Number.MAX_SAFE_INTEGER,
      type: 'report',
      text: search ?? tag,
    })) {
      for (const version of versions.filter(
        (each) => !each.revoked && isVisible(context, collection, each),
      )) {
        const object: StixObject = JSON.parse(version.json);
        if (matches(object))
          found.push({ at: version.dateAdded, summary: summaryOf({ collection, version, object }) });
      }
      if (found.length >= enough) break;
    }
  }
  const latest = found.sort((a, b) => b.at - a.at).slice(0, limit);
  return { reports: latest.map(({ summary }) => summary), more: found.length > limit };
}

/** `collection` is needed only where several hold the id. */
export interface ReportName {
  readonly id: string;
  readonly collection?: string | undefined;
}

export async function showReport(context: Context, name: ReportName): Promise<ReportDetail> {
  const report = await requireReport(context, name);
  const mappings = await keptMappings(context.store.read);
  const values = (await membersOf(context, report)).flatMap(({ object }) =>
    namedValues(mappings, object).map(({ type, value }) => ({
      type,
      value,
      confidence: typeof object.confidence === 'number' ? object.confidence : null,
    })),
  );
  return { ...summaryOf(report), text: String(report.object.description ?? ''), values };
}

/** One that the operator may not see does not exist for them. */
export async function requireReport(
  context: Context,
  { id: given, collection: name }: ReportName,
): Promise<StoredReport> {
  const id = `report--${given
    .trim()
    .toLowerCase()
    .replace(/^report--/, '')}`;
  const found: StoredReport[] = [];
  for (const collection of isIdentifier(id) ? await collectionsOf(context, name) : []) {
    const version = (await findNewest(context.store.read, collection.key, [id])).get(id);
    if (version && isVisible(context, collection, version))
      found.push({ collection, version, object: JSON.parse(version.json) });
  }
  const [report] = found;
  if (!report)
    throw new UserError(
      `There is no report ${JSON.stringify(given)}. \`report list\` shows the ids.`,
      'not-found',
    );
  if (found.length === 1) return report;
  const aliases = found.map(({ collection }) => collection.alias).join(', ');
  throw new UserError(`That report is in ${aliases}. Name the collection.`, 'invalid');
}

/** Those that are live, and that the operator may see. */
export async function membersOf(
  context: Context,
  { collection, object }: StoredReport,
): Promise<StoredReport[]> {
  const members: StoredReport[] = [];
  for (const ids of slices(memberIds(object))) {
    const versions = await findNewest(context.store.read, collection.key, ids);
    for (const version of ids.flatMap((id) => versions.get(id) ?? []))
      if (!version.revoked && isVisible(context, collection, version))
        members.push({ collection, version, object: JSON.parse(version.json) });
  }
  return members;
}

function summaryOf({ collection, version, object }: StoredReport): ReportSummary {
  return {
    id: object.id,
    collection: collection.alias,
    title: String(object.name),
    tags: stringsOf(object.labels),
    tlp: markingOf(version, collection),
    created: String(object.created),
    modified: version.version,
    origin: version.owner === null ? 'service' : isFiled(object) ? 'filed' : 'pushed',
    removed: version.revoked,
  };
}
