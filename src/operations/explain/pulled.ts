import { mayRead, maySee, maySeeUnmarked } from '../../access/clearance.js';
import { keptMappings } from '../../config/kept.js';
import { isoTime } from '../../formats/words.js';
import { markingOf } from '../../ledger/reader.js';
import type { Sources } from '../../mapping/publish/sources.js';
import { idOfSubject } from '../../mapping/publish/version.js';
import { defaultSeverityOf, gradeOf, severityOfGrade } from '../../mapping/values/severity.js';
import { outletOf, weighSources } from '../../service/pull/publish/evidence.js';
import type { StixObject } from '../../stix/object.js';
import { tlpOfRank, tlpRank } from '../../stix/tlp.js';
import type { Collection } from '../../store/collections.js';
import { listCollections } from '../../store/collections.js';
import { subjectOf } from '../../store/facts/facts.js';
import { loosestHoldings } from '../../store/facts/holdings.js';
import { type Claim, claimsOn } from '../../store/facts/origins.js';
import { findValues, type PulledValue } from '../../store/facts/values.js';
import { findNewest, type StoredVersion } from '../../store/ledger/lookup.js';
import { findPublications } from '../../store/publications/publications.js';
import type { PublicationRow } from '../../store/schema/pull.js';
import type { Db } from '../../store/store.js';
import { suppressedBecause } from '../../values/suppressions.js';
import { type Inquiry, type Outcome, outcomeOn, type Provenance, type Trace } from './finding.js';

const VALUE_TYPES = ['indicator', 'malware', 'threat-actor', 'vulnerability', 'attack-pattern'];
const REPORTS_SHOWN = 10;

/** What pull made of the value in each enclave. A trace whose `tlp` is null has no known marking. */
export async function tracePulled(inquiry: Inquiry): Promise<Trace[]> {
  const { db, key, collections } = inquiry;
  const values = await findValues(db, [key]);
  const subjects = VALUE_TYPES.map((type) => subjectOf(type, key));
  const traces: Trace[] = [];
  for (const collection of collections.filter(({ kind }) => kind === 'enclave')) {
    const value = values.find((each) => each.collection === collection.key);
    const all = [...(await findPublications(db, collection.key, subjects)).values()];
    // A standalone malware name is also tried as an indicator.
    const publications = all.filter(({ reason }) => all.length === 1 || reason !== 'unmapped');
    for (const publication of publications)
      traces.push(await traceOf(inquiry, collection, publication, value));
    if (value && publications.length === 0) traces.push(await traceOf(inquiry, collection, undefined, value));
  }
  return traces;
}

async function traceOf(
  inquiry: Inquiry,
  collection: Collection,
  publication: PublicationRow | undefined,
  value: PulledValue | undefined,
): Promise<Trace> {
  const { db, clearance, key } = inquiry;
  const subject = publication?.subject ?? subjectOf('indicator', key);
  const version = publication && (await latestVersion(inquiry, collection, publication));
  const held = { collection: collection.key, subject, maxRank: tlpRank(clearance.maxTlp) };
  const claims = await claimsOn(db, held, 10 * REPORTS_SHOWN);
  const rank = claims[0]?.tlpRank ?? (publication?.generation ? publication.tlp_rank : undefined);
  return {
    collection,
    origin: 'service',
    ...outcomeOf(inquiry, collection, publication, version, value),
    tlp: version ? markingOf(version, collection) : rank === undefined ? null : tlpOfRank(rank),
    version,
    ...(await reportsOf(inquiry, collection, claims)),
    standalone:
      value?.facts.standalone !== undefined && (claims.length === 0 || maySeeUnmarked(clearance, collection)),
    scores: [
      ...(await scoresOf(inquiry, collection, value, rank ?? tlpRank(collection.settings.defaultTlp))),
      ...(publication?.id && version && subject.startsWith('indicator:')
        ? await gradeScore(inquiry, collection, value, version)
        : []),
    ],
  };
}

/** The report's tag or the collection's default, where the confidence comes from that. */
async function gradeScore(
  { db, key, rules: { mappings } }: Inquiry,
  collection: Collection,
  value: PulledValue | undefined,
  version: StoredVersion,
): Promise<Provenance['scores']> {
  const { confidence }: StixObject = JSON.parse(version.json);
  const rank = tlpRank(markingOf(version, collection));
  if (
    confidence === undefined ||
    !value ||
    (await weighSourcesOf(db, collection, value))?.admitted(rank).severity
  )
    return [];
  const subject = subjectOf('indicator', key);
  const held = (await loosestHoldings(db, collection.key, [subject])).get(subject);
  const standard = defaultSeverityOf(mappings, collection.settings.defaultSeverity);
  const tagged =
    held?.tlpRank === rank && held.grade !== gradeOf(standard) && severityOfGrade(mappings, held.grade);
  const severity = tagged && tagged.confidence === confidence ? tagged : standard;
  if (!severity) return [];
  const source =
    severity === standard
      ? "The collection's default-severity, or a report's tag that says the same"
      : "A report's tag";
  return [{ source, severityLevel: severity.severityLevel, score: severity.label, used: true }];
}

/** The live object, or else the revocation of the last one. */
async function latestVersion(
  { db }: Inquiry,
  collection: Collection,
  { id, type, subject, generation }: PublicationRow,
): Promise<StoredVersion | undefined> {
  if (generation === 0) return undefined;
  const latest = id ?? idOfSubject(type, collection.id, subject, generation);
  return (await findNewest(db, collection.key, [latest])).get(latest);
}

function outcomeOf(
  inquiry: Inquiry,
  { settings }: Collection,
  publication: PublicationRow | undefined,
  version: StoredVersion | undefined,
  value: PulledValue | undefined,
): Outcome {
  if (publication?.id) {
    if (version) return outcomeOn(version, inquiry);
    const reason = 'A TAXII DELETE took it out of the collection. It returns when it changes in the service.';
    return { state: 'withheld', reason };
  }
  const state = version ? 'revoked' : 'withheld';
  switch (publication?.reason) {
    case 'blocked':
      if (inquiry.block || value?.facts.entry?.safelisted)
        return { state, reason: suppressedBecause(inquiry.block) };
      return { state: 'pending', reason: 'It is no longer blocked, and waits to be published again.' };
    case 'benign':
      return { state, reason: 'It is scored benign, and the collection does not ask for benign values.' };
    case 'unmapped':
      return {
        state,
        reason: `The mappings cannot turn it into STIX as the service's type ${value?.facts.type ?? 'for it'}.`,
      };
    case 'unscored':
      return { state: 'pending', reason: 'It is published once its scores have been read.' };
    case 'not-held':
      return {
        state,
        reason: 'Nothing in the enclave holds it any longer: its report was edited, moved or deleted.',
      };
    default: {
      const redacted = settings.redact ? ', or redaction hides the value' : '';
      return {
        state: 'pending',
        reason: `Nothing published holds it yet: its report, or the claim that it stands alone, is still being read${redacted}.`,
      };
    }
  }
}

async function reportsOf(
  { db, clearance }: Inquiry,
  collection: Collection,
  claims: readonly Claim[],
): Promise<Pick<Provenance, 'reports' | 'moreReports'>> {
  const ofReports = claims.filter(({ holder }) => holder.startsWith('report:'));
  const reports: Provenance['reports'][number][] = [];
  for (const { holder, lastSeen } of ofReports.slice(0, REPORTS_SHOWN)) {
    const id = (await findPublications(db, collection.key, [holder])).get(holder)?.id;
    const report = id && (await findNewest(db, collection.key, [id])).get(id);
    if (!report || !maySee(clearance, collection, report)) continue;
    // The title as it is served, which redaction may have changed.
    const title = String(JSON.parse(report.json).name);
    reports.push({ id: report.id, title, tlp: markingOf(report, collection), lastSeen: isoTime(lastSeen) });
  }
  return { reports, moreReports: ofReports.length > REPORTS_SHOWN };
}

async function scoresOf(
  { db, clearance, collections }: Inquiry,
  collection: Collection,
  value: PulledValue | undefined,
  rank: number,
): Promise<Provenance['scores']> {
  const scores = (value && (await weighSourcesOf(db, collection, value))?.scores(rank)) ?? [];
  const shown = scores.filter(({ source, used, tlpRank: marking }) => {
    if (maySeeUnmarked(clearance)) return true;
    const home = collections.find(({ enclaveId }) => enclaveId === source.enclaveId);
    const readsHome = home !== undefined && mayRead(clearance, home);
    // A paid source's verdict may not be passed on, and one that the indicator does not show is its enclave's own.
    return used
      ? collection.settings.showSources || readsHome
      : readsHome && marking <= tlpRank(clearance.maxTlp);
  });
  return shown.map(({ source: { name, severityLevel = null, score = null }, used }) => ({
    source: name,
    severityLevel,
    score,
    used,
  }));
}

async function weighSourcesOf(
  db: Db,
  collection: Collection,
  { key, facts }: PulledValue,
): Promise<Sources | undefined> {
  const collections = await listCollections(db);
  const outlet = outletOf(collection, collections, await keptMappings(db));
  const weighed = await weighSources(db, outlet, collection, collections, new Map([[key, facts]]));
  return weighed.get(key);
}
