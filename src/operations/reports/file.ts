import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { maySee } from '../../access/clearance.js';
import { keptMappings } from '../../config/kept.js';
import { UserError } from '../../errors/user-error.js';
import { tlpName } from '../../formats/words.js';
import { markingOf } from '../../ledger/reader.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import { namedValues } from '../../mapping/values/named.js';
import { defaultSeverityOf } from '../../mapping/values/severity.js';
import { bridgeId } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { stringsOf } from '../../stix/object.js';
import { formatTimestamp } from '../../stix/timestamp.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { markedAs, tlpMarking, tlpRank } from '../../stix/tlp.js';
import type { Collection } from '../../store/collections.js';
import { findNewest } from '../../store/ledger/lookup.js';
import { ownerIdOf, pusherOf } from '../import.js';
import { auditIn, type Context, requireCollection } from '../operation.js';
import { membersOf, type ReportName, requireReport, type StoredReport } from './browse.js';
import {
  type Grading,
  graded,
  isFiled,
  type Labelling,
  newMember,
  newReport,
  relabel,
  revoked,
  timeAfter,
} from './objects.js';
import { appraiseValues, type ValueShown } from './preview.js';
import { type Choices, type ReportContent, type ReportReading, readReport } from './reading.js';
import { type Delivery, intakeFor, requireWritable, submit } from './submit.js';

export interface ReportChanges extends Labelling, Choices {
  readonly content?: ReportContent | undefined;
  readonly title?: string | undefined;
  /** Say what would be done, and do nothing. */
  readonly dryRun?: boolean | undefined;
}

export interface Filing {
  readonly id: string;
  readonly collection: string;
  readonly title: string;
  readonly tags: readonly string[];
  readonly tlp: TlpLevel;
  /** That of its indicators. */
  readonly confidence: number | null;
  /** Empty, like `leftOut`, where no text was read. */
  readonly values: readonly ValueShown[];
  readonly leftOut: ReportReading['leftOut'];
  /** The values whose indicators it revokes. */
  readonly revoked: readonly string[];
  readonly outcome: Delivery | 'dry-run' | 'unchanged';
}

/** Files a report in an enclave's collection or a local one. Filing the same again changes nothing. */
export async function addReport(
  context: Context,
  given: ReportChanges & { collection: string; content: ReportContent; fallbackTitle?: string | undefined },
): Promise<Filing> {
  const { store, operator, clock } = context;
  const collection = await requireCollection(store.read, operator, given.collection);
  requireWritable(context, collection, 'write');
  const mappings = await keptMappings(store.read);
  const reading = await readReport(mappings, given, given);
  const title = reading.title || given.fallbackTitle;
  if (!title && !given.dryRun) throw new UserError('The report needs a title.', 'invalid');

  const digest = hash('sha256', JSON.stringify([title, reading.text]));
  for (let generation = 0; ; generation++) {
    const id = bridgeId('report', 'filed', collection.id, ownerIdOf(operator), digest, generation);
    const version = (await findNewest(store.read, collection.key, [id])).get(id);
    const object = version ? JSON.parse(version.json) : newReport(id, formatTimestamp(clock.now()));
    // One that was removed or rewritten since is another report.
    const isSame =
      version &&
      object.name === title &&
      object.description === reading.text &&
      maySee(operator, collection, { gate: version.gate });
    if (version && !isSame) continue;
    const stored = version && { collection, version, object };
    return save(context, mappings, { collection, object, stored, reading }, { ...given, title: title ?? '' });
  }
}

/**
 * Changes a report's text, title, tags, severity or marking. A filed report's indicators follow. One that came from the
 * service is changed there, and comes back; of one that was pushed, only the report itself changes.
 */
export async function editReport(
  context: Context,
  { id, collection: name, ...changes }: ReportName & ReportChanges,
): Promise<Filing> {
  const stored = await requireOwnOrManaged(context, { id, collection: name });
  const { collection, object } = stored;
  if (changes.title?.trim() === '') throw new UserError('The report needs a title.', 'invalid');
  const mappings = await keptMappings(context.store.read);
  const { content, exclude = [], excludeTypes = [], include = [] } = changes;
  const isChoosing = exclude.length + excludeTypes.length + include.length > 0;
  if (content === undefined && !isChoosing)
    return save(context, mappings, { collection, object, stored }, changes);
  if (!isFiled(object) && (stored.version.owner === null ? include.length > 0 : isChoosing))
    throw new UserError(
      'That report was not filed here, so its indicators cannot be chosen. `withdraw` stops a value.',
      'invalid',
    );
  const held = new Set((await ownMembers(context, mappings, stored)).keys());
  const source = {
    content: content ?? String(object.description ?? ''),
    title: changes.title ?? String(object.name),
  };
  const read = await readReport(mappings, source, changes, held);
  // The stored text is read again only to find what the flags name. Its other values stay as they are.
  const reading =
    content === undefined && isFiled(object)
      ? { ...read, values: read.values.filter(({ key, context }) => context || read.included.has(key)) }
      : read;
  return save(context, mappings, { collection, object, stored, reading }, { ...changes, title: read.title });
}

export function tagReport(
  context: Context,
  { add, remove, ...name }: ReportName & { add?: readonly string[]; remove?: readonly string[] },
): Promise<Filing> {
  return editReport(context, { ...name, tags: add, untag: remove });
}

/** Revokes a report, with its indicators if it was filed here. One from the service is deleted there. */
export async function removeReport(
  context: Context,
  name: ReportName,
): Promise<Pick<Filing, 'id' | 'collection' | 'title' | 'revoked' | 'outcome'>> {
  const stored = await requireOwnOrManaged(context, name);
  const { collection, version, object } = stored;
  const mappings = await keptMappings(context.store.read);
  const shown = { id: object.id, collection: collection.alias, title: String(object.name) };
  if (version.owner === null) {
    if (!collection.settings.deleteUpstream)
      throw new UserError(
        `That report is the service's. Delete it there, or first run \`collection set ${collection.alias} --delete-upstream\`.`,
        'conflict',
      );
    const pusher = pusherOf(context.operator, collection);
    const result = await intakeFor(context, mappings).remove({
      collectionId: collection.id,
      pusher,
      objectId: object.id,
      versions: ['all'],
    });
    if (result.kind === 'refused') throw new UserError(result.reason, 'conflict');
    await context.store.write((tx) =>
      auditIn(tx, context)('report-removed', { reportId: object.id }, collection),
    );
    return { ...shown, revoked: [], outcome: 'waiting' };
  }
  const members = [...(await ownMembers(context, mappings, stored)).values()];
  const time = timeAfter([object, ...members], context.clock.now());
  const outcome = await submit(context, mappings, {
    ...{ collection, action: 'report-removed', reportId: object.id, replaces: version.dateAdded },
    objects: [object, ...members].map((each) => revoked(each, time)),
  });
  return { ...shown, revoked: members.map(({ name }) => String(name)), outcome };
}

async function requireOwnOrManaged(context: Context, name: ReportName): Promise<StoredReport> {
  const report = await requireReport(context, name);
  requireWritable(
    context,
    report.collection,
    report.version.owner === ownerIdOf(context.operator) ? 'write' : 'manage',
  );
  if (report.version.revoked) throw new UserError('That report has been removed.', 'conflict');
  return report;
}

/** The objects that were made for a filed report's values, by key. */
async function ownMembers(
  context: Context,
  mappings: Mappings,
  report: StoredReport,
): Promise<Map<string, StixObject>> {
  const members = isFiled(report.object) ? await membersOf(context, report) : [];
  return new Map(
    members.flatMap(({ version, object }) =>
      version.owner === report.version.owner
        ? namedValues(mappings, object)
            .slice(0, 1)
            .map(({ key }) => [key, object] as const)
        : [],
    ),
  );
}

interface Draft {
  readonly collection: Collection;
  readonly object: StixObject;
  readonly stored: StoredReport | undefined;
  readonly reading?: ReportReading;
}

async function save(
  context: Context,
  mappings: Mappings,
  draft: Draft,
  changes: ReportChanges,
): Promise<Filing> {
  const { collection, object, stored, reading } = draft;
  const { labels, ...asked } = relabel(mappings, stringsOf(object.labels), changes);
  const grading = gradingOf(context, mappings, draft, asked);
  const before = stored ? await ownMembers(context, mappings, stored) : new Map<string, StixObject>();
  const time = stored ? timeAfter([object, ...before.values()], context.clock.now()) : String(object.created);

  const wanted =
    reading && isFiled(object)
      ? reading.values.flatMap((value) =>
          value.context ? [] : (before.get(value.key) ?? newMember(mappings, object.id, value, time) ?? []),
        )
      : [...before.values()];
  const ids = new Set(wanted.map(({ id }) => id));
  const dropped = [...before.values()].filter(({ id }) => !ids.has(id));
  const marking = grading.tlp && tlpMarking(grading.tlp, mappings.tlp.markingVersion);
  const worded: StixObject = {
    ...object,
    name: changes.title?.trim() ?? object.name,
    description: reading?.text ?? object.description,
    labels: labels.length > 0 ? labels : undefined,
  };
  // STIX forbids an empty list, and a marking is always there to be named.
  const refs = ids.size > 0 ? [...ids] : [(marking ?? tlpMarking('clear')).id];
  const report: StixObject = isFiled(object)
    ? { ...graded(mappings, worded, grading), object_refs: refs }
    : asked.tlp
      ? markedAs(worded, asked.tlp, mappings.tlp.markingVersion)
      : worded;
  const versions = [
    [object, report],
    ...wanted.map((member) => [member, graded(mappings, member, grading)]),
  ] as const;
  const objects = [
    ...versions.flatMap(([old, next]) =>
      next && (next.modified === time || !isDeepStrictEqual(old, JSON.parse(JSON.stringify(next))))
        ? { ...next, modified: time }
        : [],
    ),
    ...dropped.map((member) => revoked(member, time)),
  ];

  const values = reading ? await appraiseValues(context, mappings, reading.values) : [];
  let outcome: Filing['outcome'] = changes.dryRun ? 'dry-run' : 'unchanged';
  if (!changes.dryRun && objects.length > 0)
    outcome = await submit(context, mappings, {
      ...{ collection, reportId: object.id, replaces: stored?.version.dateAdded },
      action: stored ? 'report-edited' : 'report-added',
      objects: [...(marking ? [marking] : ids.size === 0 ? [tlpMarking('clear')] : []), ...objects],
    });
  return {
    ...{ id: object.id, collection: collection.alias, title: String(worded.name), tags: labels },
    tlp: grading.tlp ?? collection.settings.defaultTlp,
    confidence: grading.severity?.confidence ?? null,
    values,
    leftOut: reading?.leftOut ?? [],
    revoked: dropped.map(({ name }) => String(name)),
    outcome,
  };
}

function gradingOf(
  { operator }: Context,
  mappings: Mappings,
  { collection, object, stored, reading }: Draft,
  asked: Grading,
): Grading {
  const { defaultTlp, defaultSeverity } = collection.settings;
  const had = stored && stored.version.tlpRank !== null ? markingOf(stored.version, collection) : undefined;
  // What a text says of itself can make it stricter, never looser.
  const isNewText = reading !== undefined && reading.text !== object.description;
  const own =
    isNewText && reading.tlp && tlpRank(reading.tlp) > tlpRank(had ?? defaultTlp) ? reading.tlp : undefined;
  const tlp = asked.tlp ?? own ?? had;
  if (tlpRank(tlp ?? defaultTlp) > tlpRank(operator.maxTlp))
    throw new UserError(
      `The report would be ${tlpName(tlp ?? defaultTlp)}, which is above your ceiling.`,
      'forbidden',
    );
  if (!isFiled(object) && tlpRank(tlp ?? defaultTlp) < tlpRank(had ?? defaultTlp))
    throw new UserError(
      'That report was not filed here, so its marking can only be made stricter.',
      'invalid',
    );
  // A local collection applies its default itself, and follows a change of it.
  const fallback = collection.kind === 'enclave' ? defaultSeverityOf(mappings, defaultSeverity) : undefined;
  return { tlp, severity: asked.severity ?? fallback };
}
