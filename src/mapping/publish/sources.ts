// The service answers the bridge's user, who reads every enclave, so what it says of a value in one enclave mixes in
// what the others know. This decides how much of that a collection may pass on, and under which marking.

import { tlpRank } from '../../stix/tlp.js';
import type { Severity } from '../tables/mappings.js';
import { severityOf } from '../values/severity.js';
import { tlpOfTags } from '../values/tlp-tags.js';
import { readUpstreamValue } from '../values/value.js';
import type { Outlet } from './desired.js';
import { attributeClaim, scoreClaim, tagClaim } from './submission.js';

interface Attribute {
  readonly type: string;
  readonly value: string;
}

export interface Source {
  readonly source: string;
  readonly name: string;
  readonly enclaveId?: string;
  readonly severityLevel?: number;
  readonly score?: string;
  readonly attributes: readonly Attribute[];
}

/** What the service knows of a value, apart from the reports that hold it. */
export interface Enrichment {
  readonly verdicts?: readonly Source[];
  readonly tags?: readonly string[];
  readonly standalone?: { readonly tags?: readonly string[] };
  readonly attributeEnclaves?: readonly string[];
  readonly entry?: {
    readonly priorityScore?: string;
    readonly scores: readonly Source[];
    readonly attributes: readonly Attribute[];
    readonly userTags: readonly string[];
    readonly submissionTags: readonly string[];
    readonly validFrom?: number;
    readonly validUntil?: number;
    readonly safelisted: boolean;
  };
}

/** A value's facts in one enclave, with what shows how they are marked. */
export interface Evidence {
  readonly facts: Enrichment;
  /** The strictest marking among the enclave's reports that hold the value. */
  readonly strictestReport?: number | undefined;
  /** The loosest marking among the enclave's structured submissions that make each claim about it. */
  readonly claims?: ReadonlyMap<string, number> | undefined;
  /** Its facts in the other enclaves, by enclave id. */
  readonly elsewhere?: ReadonlyMap<string, Enrichment> | undefined;
}

/** A malware family, threat actor, attack pattern or vulnerability that is stated of a value. */
export interface MarkedAttribute extends Attribute {
  readonly stixType: string;
  readonly key: string;
  /** The loosest marking that it may be served under, or `NEVER`. */
  readonly tlpRank: number;
}

export interface Score {
  readonly source: Source;
  /** Whether it counts towards the confidence. */
  readonly used: boolean;
  /** Its marking in its own enclave. */
  readonly tlpRank: number;
}

/** What an indicator may show. */
export interface Admitted {
  readonly severity: Severity | undefined;
  readonly sources: readonly Source[];
  readonly tags: readonly string[];
  readonly validFrom?: number | undefined;
  readonly validUntil?: number | undefined;
}

export const NEVER = Number.POSITIVE_INFINITY;

/** Enclaves in which people share their own findings, and so no intelligence sources. */
const MEMBERS_TYPES = ['INTERNAL', 'COMMUNITY', 'RESEARCH'];
export const OPEN_SOURCE_TYPE = 'OPEN';
const RESTRICTED_SOURCE_TYPES = ['CLOSED_CONCRETE', 'CLOSED'];

export function isSourceType(type: string): boolean {
  return type === OPEN_SOURCE_TYPE || RESTRICTED_SOURCE_TYPES.includes(type);
}

/** Whether the facts hold more than sources' scores, which no marking or other enclave has a bearing on. */
export function needsEvidence({ verdicts = [], tags = [], entry }: Enrichment): boolean {
  if (tags.length > 0 || verdicts.some(({ attributes }) => attributes.length > 0)) return true;
  if (!entry) return false;
  const isSummarised = ({ name, enclaveId }: Source): boolean =>
    verdicts.some((verdict) => verdict.name === name && verdict.enclaveId === enclaveId);
  return (
    entry.userTags.length + entry.attributes.length > 0 ||
    (entry.validFrom ?? entry.validUntil) !== undefined ||
    !entry.scores.every(isSummarised)
  );
}

/** The tags in which a marking for the value may be stated. */
export function tagsOfValue({ standalone, tags = [], entry }: Enrichment): string[] {
  return [...(standalone?.tags ?? []), ...tags, ...(entry?.userTags ?? []), ...(entry?.submissionTags ?? [])];
}

/** Weighs what is known of one value for one collection. */
export class Sources {
  readonly #outlet: Outlet;
  readonly #evidence: Evidence;
  readonly facts: Enrichment;

  constructor(outlet: Outlet, evidence: Evidence) {
    this.#outlet = outlet;
    this.#evidence = evidence;
    this.facts = evidence.facts;
  }

  /** What the value's indicator may show under a marking. */
  admitted(rank: number): Admitted {
    return this.#show(
      (source) => this.#isSource(source),
      (source) => this.#mayScore(source, rank),
      (claim) => this.#ownRank(claim) <= rank,
    );
  }

  /** What it would show if enclaves and markings were no bar. */
  unguarded(): Admitted {
    const isChosen = (source: Source): boolean => this.#isNamed(source) ?? true;
    return this.#show(isChosen, isChosen, () => true);
  }

  /** The scores that the confidence is drawn from, and those that are passed over. */
  scores(rank: number): Score[] {
    const { verdicts = [], entry } = this.facts;
    const summarised = verdicts.map((source) => ({ source, used: this.#isSource(source) }));
    const decided = summarised.some(({ source, used }) => used && source.severityLevel !== undefined);
    const searched = this.#unsummarised().map((source) => ({
      source,
      used: (!decided || this.#isOwn(source)) && this.#mayScore(source, rank),
    }));
    const blend = verdicts.length + searched.length === 0 && entry?.priorityScore;
    if (blend) {
      const name = "The service's priority score";
      const source = { source: name, name, enclaveId: this.#outlet.enclaveId, score: blend, attributes: [] };
      searched.push({ source, used: !this.#outlet.settings.scoreSources && this.#ownRank() <= rank });
    }
    return [...summarised, ...searched].map((score) => ({
      ...score,
      tlpRank: Math.max(
        this.#rankIn(score.source.enclaveId),
        score.source.enclaveId === this.#outlet.enclaveId ? this.#ownRank() : 0,
      ),
    }));
  }

  /** The attributes that the collection's sources give the value, each once. */
  attributes(): MarkedAttribute[] {
    const { verdicts = [], entry } = this.facts;
    const found = new Map<string, MarkedAttribute>();
    const add = (attribute: Attribute, rankOf: (name: string, isNew: boolean) => number): void => {
      const entity = readUpstreamValue(this.#outlet.mappings, attribute.type, attribute.value);
      if (entity.kind !== 'entity') return;
      const name = attributeClaim(entity);
      const known = found.get(name);
      const first = known ?? { ...attribute, stixType: entity.type, key: entity.key };
      found.set(name, { ...first, tlpRank: Math.min(known?.tlpRank ?? NEVER, rankOf(name, !known)) });
    };
    for (const source of verdicts.filter((each) => this.#isNamed(each) ?? true)) {
      const mayCross = this.#isNamed(source) || this.#isOwnOrOpen(source.enclaveId);
      for (const each of source.attributes)
        add(each, () => (mayCross ? this.#rankIn(source.enclaveId) : NEVER));
    }
    // The search does not say which source an attribute came from, so it is of no use where the sources are named.
    for (const each of this.#outlet.settings.scoreSources ? [] : (entry?.attributes ?? []))
      add(
        each,
        (name, isNew) => this.#evidence.claims?.get(name) ?? (isNew ? this.#unattributedRank() : NEVER),
      );
    return [...found.values()];
  }

  #show(
    isSource: (source: Source) => boolean,
    mayScore: (source: Source) => boolean,
    mayShowOwn: (claim?: string) => boolean,
  ): Admitted {
    const { mappings, settings } = this.#outlet;
    const { verdicts = [], tags = [], entry } = this.facts;
    const sources = verdicts.filter(isSource);
    let severity = severityOf(mappings, levelsOf(sources));
    if (severity) {
      // A submission has no summary, and the enclave's own is not overruled by a source that says less.
      const own = this.#unsummarised().filter((source) => this.#isOwn(source) && mayScore(source));
      severity = severityOf(mappings, levelsOf([...sources, ...own]));
    } else if (entry) {
      const counted = entry.scores.filter(mayScore);
      // The priority score blends every source, so it serves only when all of them count.
      const mayBlend =
        !settings.scoreSources &&
        sources.length === verdicts.length &&
        (entry.scores.length > 0 ? counted.length === entry.scores.length : mayShowOwn());
      severity = severityOf(mappings, mayBlend ? [entry.priorityScore] : levelsOf(counted));
    }
    const dated = (entry?.validFrom ?? entry?.validUntil) !== undefined && mayShowOwn() ? entry : undefined;
    return {
      severity,
      sources,
      tags: [...tags, ...(entry?.userTags ?? [])].filter((tag) => mayShowOwn(tagClaim(tag))),
      validFrom: dated?.validFrom,
      validUntil: dated?.validUntil,
    };
  }

  /** The scores that only the indicator search gives. */
  #unsummarised(): Source[] {
    const { verdicts = [], entry } = this.facts;
    return (entry?.scores ?? []).filter(
      ({ name, enclaveId }) => !verdicts.some((v) => v.name === name && v.enclaveId === enclaveId),
    );
  }

  #isOwn({ enclaveId }: Source): boolean {
    return enclaveId === this.#outlet.enclaveId;
  }

  /** Undefined when the collection names no sources. */
  #isNamed({ source, name, enclaveId }: Source): boolean | undefined {
    const aliases = [source, name, enclaveId].map((alias) => alias?.toLowerCase());
    return this.#outlet.settings.scoreSources?.some((named) => aliases.includes(named.toLowerCase()));
  }

  /** For a summary. Only sources have those, but one that is kept in a members' enclave belongs to its members. */
  #isSource(source: Source): boolean {
    const { enclaveId } = source;
    return (
      this.#isNamed(source) ??
      (enclaveId === this.#outlet.enclaveId || !MEMBERS_TYPES.includes(this.#typeOf(enclaveId) ?? ''))
    );
  }

  /** For a score of the indicator search, which may as well come from someone's submission as from a source. */
  #mayScore(source: Source, rank: number): boolean {
    const named = this.#isNamed(source);
    if (named !== undefined) return named;
    const { enclaveId, severityLevel } = source;
    if (enclaveId === this.#outlet.enclaveId) return this.#ownRank(scoreClaim(severityLevel)) <= rank;
    const type = this.#typeOf(enclaveId);
    // If the bridge's user cannot read that enclave, the service gives the score to all who read this one.
    if (type === undefined) return true;
    return isSourceType(type) && (this.#taggedRank(enclaveId) ?? 0) <= rank;
  }

  /** An attribute that no summary or submission accounts for may come from any enclave that holds the value. */
  #unattributedRank(): number {
    const { attributeEnclaves, entry } = this.facts;
    const { enclaveId, readsAll } = this.#outlet;
    if (!attributeEnclaves && !readsAll) return NEVER;
    const origins = [
      enclaveId,
      ...(attributeEnclaves ?? this.#evidence.elsewhere?.keys() ?? []),
      ...(entry?.scores ?? []).map((score) => score.enclaveId),
    ];
    if (!origins.every((origin) => this.#isOwnOrOpen(origin))) return NEVER;
    return Math.max(this.#ownRank(), ...origins.map((origin) => this.#rankIn(origin)));
  }

  /** The marking of something that this enclave says. Unless a submission shows it, any of its holders may have. */
  #ownRank(claim?: string): number {
    const { claims, strictestReport = 0 } = this.#evidence;
    const { enclaveId, settings } = this.#outlet;
    const untagged = this.facts.standalone ? tlpRank(settings.defaultTlp) : 0;
    return claims?.get(claim ?? '') ?? Math.max(strictestReport, this.#taggedRank(enclaveId) ?? untagged);
  }

  /** The marking of what a source in that enclave says. */
  #rankIn(enclaveId: string | undefined): number {
    const standard = this.#outlet.enclaves.get(enclaveId ?? '')?.defaultTlp;
    // Of an enclave that the bridge cannot read it knows no marking.
    return Math.max(tlpRank(standard ?? this.#outlet.mappings.tlp.default), this.#taggedRank(enclaveId) ?? 0);
  }

  #taggedRank(enclaveId: string | undefined): number | undefined {
    const { mappings, enclaveId: own } = this.#outlet;
    const facts = enclaveId === own ? this.facts : this.#evidence.elsewhere?.get(enclaveId ?? '');
    const level = facts && tlpOfTags(mappings, tagsOfValue(facts));
    return level && tlpRank(level);
  }

  #isOwnOrOpen(enclaveId: string | undefined): boolean {
    return enclaveId === this.#outlet.enclaveId || this.#typeOf(enclaveId) === OPEN_SOURCE_TYPE;
  }

  #typeOf(enclaveId: string | undefined): string | undefined {
    return this.#outlet.enclaves.get(enclaveId ?? '')?.type;
  }
}

function levelsOf(sources: readonly Source[]): (number | undefined)[] {
  return sources.map((source) => source.severityLevel);
}
