import { type Change, Edition } from '../../../ledger/edition.js';
import {
  desiredEntity,
  desiredIdentity,
  desiredRelationship,
  linkTo,
} from '../../../mapping/publish/context.js';
import type { Absence, Desired, Held, Outlet } from '../../../mapping/publish/desired.js';
import { desiredIndicator, graded, loosest } from '../../../mapping/publish/indicator.js';
import { desiredReport } from '../../../mapping/publish/report.js';
import { secretsOfIndicator } from '../../../mapping/publish/secrets.js';
import { NEVER, type Sources } from '../../../mapping/publish/sources.js';
import type { Mappings } from '../../../mapping/tables/mappings.js';
import { readUpstreamValue } from '../../../mapping/values/value.js';
import { bridgeId, uuidOfId } from '../../../stix/identifier.js';
import { loadContributors } from '../../../store/accounts/contributors.js';
import type { Collection } from '../../../store/collections.js';
import { replaceClaims } from '../../../store/facts/claims.js';
import { splitSubject, subjectOf, type ValueFacts } from '../../../store/facts/facts.js';
import {
  addHoldings,
  type Holding,
  holdersOf,
  loosestHoldings,
  takeHoldings,
} from '../../../store/facts/holdings.js';
import { readReports, reportWeights } from '../../../store/facts/reports.js';
import { findValueFacts, valueBytes } from '../../../store/facts/values.js';
import { saveUrlHosts } from '../../../store/guards/url-hosts.js';
import { BATCH_BYTES } from '../../../store/ledger/allowance.js';
import { noteChanges } from '../../../store/ledger/changes.js';
import { lastDate } from '../../../store/ledger/dates.js';
import { ownersOfReports } from '../../../store/outbox/own-writes.js';
import { type Cause, clearDirty, dirtySubjects, markDirty } from '../../../store/publications/dirty.js';
import type { Db } from '../../../store/store.js';
import type { Suppressions } from '../../../values/suppressions.js';
import { type Concealment, conceal } from './conceal.js';
import { outletOf, weighSources } from './evidence.js';
import { type ReportOnOffer, reportOnOffer, standaloneClaim } from './served.js';

const IDENTITY = subjectOf('identity', '');

type Offers = ReadonlyMap<string, ReportOnOffer | undefined>;
type Wanted = Map<string, Desired | Absence>;

interface BatchParts {
  /** All that the bridge has. */
  readonly collections: readonly Collection[];
  readonly mappings: Mappings;
  readonly suppressions: Suppressions;
  readonly now: number;
}

/** Brings the ledger in line with the facts, for some of a collection's dirty subjects and all that they touch. */
export async function publishBatch(
  tx: Db,
  collection: Collection,
  { collections, mappings, suppressions, now }: BatchParts,
  mostObjects: number,
): Promise<Change[]> {
  const outlet = outletOf(collection, collections, mappings);
  const batch = new Batch(tx, collection, collections, outlet, suppressions, now);
  return batch.publish(await takeSubjects(tx, collection.key, mostObjects));
}

/** As many as fit in one transaction, by their objects and by their bytes, and at least one. */
async function takeSubjects(tx: Db, collection: number, most: number): Promise<Map<string, Cause>> {
  const dirty = await dirtySubjects(tx, collection, most);
  const reports = await reportWeights(tx, collection, namesOf([...dirty.keys()], 'report'));
  const values = await valueBytes(tx, collection, namesOf([...dirty.keys()], 'indicator'));
  const taken = new Map<string, Cause>();
  let [objects, bytes] = [0, 0];
  for (const [subject, cause] of dirty) {
    bytes += reports.get(subject)?.bytes ?? values.get(subject) ?? 0;
    if (objects >= most || (taken.size > 0 && bytes > BATCH_BYTES)) break;
    taken.set(subject, cause);
    objects += reports.get(subject)?.objects || 1;
  }
  return taken;
}

/** Works from the referenced to the referring: identity, indicators, entities, relationships, reports. */
class Batch {
  readonly #tx: Db;
  readonly #collection: Collection;
  readonly #collections: readonly Collection[];
  readonly #outlet: Outlet;
  readonly #suppressions: Suppressions;
  readonly #now: number;
  readonly #edition: Edition;
  readonly #concealments = new Map<string, Concealment>();
  /** Grows as each step finds what it touches. */
  #subjects = new Map<string, Cause>();

  constructor(
    tx: Db,
    collection: Collection,
    collections: readonly Collection[],
    outlet: Outlet,
    suppressions: Suppressions,
    now: number,
  ) {
    this.#tx = tx;
    this.#collection = collection;
    this.#collections = collections;
    this.#outlet = outlet;
    this.#suppressions = suppressions;
    this.#now = now;
    this.#edition = new Edition(tx, collection, now);
  }

  async publish(subjects: Map<string, Cause>): Promise<Change[]> {
    const { key, title } = this.#collection;
    this.#subjects = subjects;
    await this.#publish(new Map([[IDENTITY, desiredIdentity(title, this.#now)]]));
    const reports = await this.#sightReports();
    const values = await findValueFacts(this.#tx, key, namesOf([...subjects.keys()], 'indicator'));
    const links = await this.#publishIndicators(values, reports);
    await this.#publishEntities(values);
    await this.#publishLinks(links);
    await this.#publishReports(reports);

    await clearDirty(this.#tx, key, [...subjects.keys()]);
    const referrers = [...(await holdersOf(this.#tx, key, this.#known(this.#edition.reissued)))];
    const stale = referrers.filter((subject) => !subjects.has(subject));
    await markDirty(
      this.#tx,
      stale.map((subject) => ({ collection: key, subject })),
      'local',
    );
    const since = await lastDate(this.#tx);
    const changes = await this.#edition.commit((subject) => subjects.get(subject) === 'upstream');
    await conceal(this.#tx, this.#collection, this.#concealments, { since, now: this.#now });
    return changes;
  }

  async #sightReports(): Promise<Offers> {
    const { key, settings } = this.#collection;
    const ids = namesOf([...this.#subjects.keys()], 'report');
    const offers = new Map<string, ReportOnOffer | undefined>(
      ids.map((id) => [subjectOf('report', id), undefined]),
    );
    const reports = await readReports(
      this.#tx,
      ids.map((id) => ({ id, collection: key })),
    );
    const owners = await ownersOfReports(
      this.#tx,
      reports.flatMap(({ id, facts }) => (facts?.own ? id : [])),
    );
    const contributors = await loadContributors(this.#tx);
    for (const report of reports) {
      const most = contributors.get(owners.get(report.id) ?? '')?.maxConfidence ?? undefined;
      offers.set(subjectOf('report', report.id), reportOnOffer(this.#outlet, settings.redact, report, most));
    }
    await replaceClaims(this.#tx, key, offers);
    await this.#sight(new Map([...offers].map(([subject, offer]) => [subject, offer?.sightings ?? []])));
    return offers;
  }

  /** Returns each link from an indicator to an entity, present or past, and whether it is stated now. */
  async #publishIndicators(values: ReadonlyMap<string, ValueFacts>, reports: Offers): Promise<Link[]> {
    const subjects = [...this.#subjects.keys()].filter((subject) => subject.startsWith('indicator:'));
    await this.#edition.load(subjects);
    const sighted: Map<string, Held | undefined> = await loosestHoldings(
      this.#tx,
      this.#collection.key,
      this.#known(subjects),
    );
    // In the order in which the store breaks ties, so that a value keeps its spelling.
    for (const holder of [...reports.keys()].sort()) {
      for (const sighting of reports.get(holder)?.sightings ?? []) {
        const { subject } = sighting;
        if (this.#edition.isNew(subject)) sighted.set(subject, loosest(sighted.get(subject), sighting));
      }
    }
    const weighed = await weighSources(this.#tx, this.#outlet, this.#collection, this.#collections, values);
    const wanted: Wanted = new Map();
    const targets = new Map<string, Holding[]>();
    const urlHosts = new Map<string, boolean>();
    for (const subject of subjects) {
      const { name: key } = splitSubject(subject);
      const [facts, sources] = [values.get(key), weighed.get(key)];
      const standalone = standaloneClaim(this.#outlet, this.#collection.settings.redact, facts);
      const held = loosest(sighted.get(subject), standalone);
      const desired = this.#unlessBlocked(key, held, (claim) =>
        desiredIndicator(this.#outlet, claim, sources),
      );
      wanted.set(subject, desired);
      targets.set(subject, held && sources && typeof desired !== 'string' ? targetsOf(held, sources) : []);
      if (sources) this.#noteSecrets(subject, sources, held);
      // A source that scores the host has named it by itself.
      const isUrlHost = !!held?.inUrl && !sources?.admitted(held.tlpRank).severity;
      if (isUrlHost || !this.#edition.isNew(subject)) urlHosts.set(key, isUrlHost);
    }
    await this.#publish(wanted);
    const changed = await saveUrlHosts(this.#tx, this.#collection.key, urlHosts);
    const ids = changed.flatMap((key) => this.#edition.live(subjectOf('indicator', key))?.id ?? []);
    await noteChanges(this.#tx, this.#collection.key, ids, this.#now);
    return this.#sight(targets);
  }

  /** Notes what an indicator and its entities must not show, in case they already have. */
  #noteSecrets(subject: string, sources: Sources, held: Held | undefined): void {
    const servedRank = this.#edition.lastRank(subject);
    if (servedRank === undefined) return;
    const rank = held?.tlpRank ?? servedRank;
    const { mappings } = this.#outlet;
    const secrets = secretsOfIndicator(
      graded(mappings, sources.admitted(rank), held),
      graded(mappings, sources.unguarded(), held),
    );
    if (secrets) this.#concealments.set(subject, { secrets, tlpRank: rank });
    for (const { stixType, key, tlpRank } of sources.attributes()) {
      const entity = subjectOf(stixType, key);
      if (tlpRank - 1 > (this.#concealments.get(entity)?.tlpRank ?? -1))
        this.#concealments.set(entity, { secrets: { name: true }, tlpRank: tlpRank - 1 });
    }
  }

  async #publishEntities(values: ReadonlyMap<string, ValueFacts>): Promise<void> {
    const { mappings } = this.#outlet;
    const standalone = new Map<string, Held | undefined>();
    // The facts of a standalone malware name or CVE are filed like those of any other value.
    for (const [key, facts] of values) {
      const entity = facts.everStandalone ? readUpstreamValue(mappings, facts.type, facts.value) : undefined;
      if (entity?.kind === 'entity') this.#touch(subjectOf(entity.type, key), subjectOf('indicator', key));
    }
    const subjects = [...this.#subjects.keys()].filter(
      (subject) => !/^(?:indicator|report|identity):/.test(subject),
    );
    if (subjects.length === 0) return;
    const names = subjects.map((subject) => splitSubject(subject).name);
    for (const [key, facts] of await findValueFacts(this.#tx, this.#collection.key, names)) {
      const entity = readUpstreamValue(mappings, facts.type, facts.value);
      if (entity.kind === 'entity')
        standalone.set(
          subjectOf(entity.type, key),
          standaloneClaim(this.#outlet, this.#collection.settings.redact, facts),
        );
    }
    const sighted = await loosestHoldings(this.#tx, this.#collection.key, subjects);
    const wanted: Wanted = new Map();
    for (const subject of subjects) {
      const { stixType, name } = splitSubject(subject);
      const held = loosest(sighted.get(subject), standalone.get(subject));
      wanted.set(
        subject,
        this.#unlessBlocked(name, held, (claim) => desiredEntity(this.#outlet, stixType, claim)),
      );
    }
    await this.#publish(wanted);
  }

  async #publishLinks(links: readonly Link[]): Promise<void> {
    const wanted: Wanted = new Map();
    for (const { holder, subject, statedRank } of links) {
      const [source, target] = [this.#edition.live(holder), this.#edition.live(subject)];
      const link = this.#relationshipOf(holder, subject);
      const type = linkTo(splitSubject(subject).stixType);
      wanted.set(
        link,
        statedRank !== undefined && source && target
          ? desiredRelationship(source, type, target.id, statedRank)
          : 'not-held',
      );
    }
    await this.#publish(wanted);
  }

  async #publishReports(offers: Offers): Promise<void> {
    const reports: Wanted = new Map();
    for (const [subject, offer] of offers) {
      const ids =
        offer?.sightings.flatMap((sighting) => this.#edition.live(sighting.subject)?.id ?? []) ?? [];
      reports.set(subject, offer ? desiredReport(this.#outlet, offer, ids) : 'not-held');
    }
    await this.#publish(reports);

    const derivations: Wanted = new Map();
    for (const [subject, offer] of offers) {
      const report = this.#edition.live(subject);
      const desired =
        report && offer?.derivedFrom && desiredRelationship(report, 'derived-from', offer.derivedFrom);
      derivations.set(this.#relationshipOf(subject, 'derived-from'), desired || 'not-held');
    }
    await this.#publish(derivations);
  }

  /** Records what some holders hold now, and adds all that they hold or held to the batch. */
  async #sight(held: ReadonlyMap<string, readonly Holding[]>): Promise<Link[]> {
    const before = await takeHoldings(this.#tx, this.#collection.key, this.#known([...held.keys()]));
    await addHoldings(this.#tx, this.#collection.key, held);
    // Where a link is in both lists, the later entry wins.
    const links: Link[] = before;
    for (const [holder, sightings] of held) {
      for (const { subject, tlpRank } of sightings) links.push({ holder, subject, statedRank: tlpRank });
    }
    for (const { holder, subject } of links) this.#touch(subject, holder);
    return links;
  }

  /** A subject is published or withheld as soon as it is sighted, so a new one has no sighting outside this batch. */
  #known(subjects: readonly string[]): string[] {
    return subjects.filter((subject) => !this.#edition.isNew(subject));
  }

  #touch(subject: string, by: string): void {
    if (this.#subjects.get(subject) !== 'upstream')
      this.#subjects.set(subject, this.#subjects.get(by) ?? 'local');
  }

  #relationshipOf(source: string, target: string): string {
    const subject = subjectOf('relationship', uuidOfId(bridgeId('relationship', source, target)));
    this.#touch(subject, source);
    return subject;
  }

  #unlessBlocked(
    key: string,
    held: Held | undefined,
    derive: (held: Held) => Desired | Absence,
  ): Desired | Absence {
    if (!held) return 'not-held';
    return this.#suppressions.covering(key) ? 'blocked' : derive(held);
  }

  #publish(wanted: Wanted): Promise<void> {
    return this.#edition.publish(this.#outlet, wanted);
  }
}

interface Link {
  readonly holder: string;
  readonly subject: string;
  /** The marking under which it is stated, if it still is. */
  readonly statedRank?: number;
}

/** The entities that an indicator points at, each under the marking of the indicator or of the attribute. */
function targetsOf(held: Held, sources: Sources): Holding[] {
  return sources.attributes().flatMap(({ stixType, key, type, value, tlpRank }) =>
    tlpRank === NEVER
      ? []
      : {
          ...held,
          subject: subjectOf(stixType, key),
          type,
          value,
          tlpRank: Math.max(held.tlpRank, tlpRank),
        },
  );
}

function namesOf(subjects: readonly string[], stixType: string): string[] {
  const prefix = subjectOf(stixType, '');
  return subjects
    .filter((subject) => subject.startsWith(prefix))
    .map((subject) => subject.slice(prefix.length));
}
