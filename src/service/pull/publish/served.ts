import type { Held, Outlet } from '../../../mapping/publish/desired.js';
import { rankOfTags, type ServedReport } from '../../../mapping/publish/report.js';
import { tagsOfValue } from '../../../mapping/publish/sources.js';
import { claimsIn, describeSubmission } from '../../../mapping/publish/submission.js';
import {
  defaultSeverityOf,
  gradeOf,
  severityOfTags,
  severityWithin,
} from '../../../mapping/values/severity.js';
import { readUpstreamValue } from '../../../mapping/values/value.js';
import type { SubmittedClaims } from '../../../store/facts/claims.js';
import { subjectOf, type ValueFacts } from '../../../store/facts/facts.js';
import type { Holding } from '../../../store/facts/holdings.js';
import type { PulledReport } from '../../../store/facts/reports.js';
import { hostsOnlyInUrls } from '../../../values/url-hosts.js';

export interface ReportOnOffer extends ServedReport, SubmittedClaims {
  readonly sightings: readonly Holding[];
  /** The partner's object, for a report that an analyst edited after the bridge wrote it. */
  readonly derivedFrom: string | undefined;
}

/** A report as the collection may serve it, if it may at all. `maxConfidence` is that of a partner who pushed it. */
export function reportOnOffer(
  outlet: Outlet,
  redact: boolean,
  { id, facts }: PulledReport,
  maxConfidence = 100,
): ReportOnOffer | undefined {
  if (!facts || facts.own?.kind === 'echo') return undefined;
  const text = redact ? facts.redaction : { ...facts, hidden: [] };
  if (!text) return undefined;
  const hidden = new Set(text.hidden);
  const shown = (item: string | undefined): string | undefined =>
    item && !hidden.has(item) ? item : undefined;

  const { own, created, seen } = facts;
  // The service may have refused the partner's TLP tag, or an analyst removed it. The marking still binds us.
  const rank = Math.max(rankOfTags(outlet, facts.tags), own?.tlpRank ?? 0);
  const { mappings, settings } = outlet;
  const tags = facts.tags.filter((tag) => shown(tag) && !facts.foreignTags?.includes(tag));
  const severity = severityOfTags(mappings, tags) ?? defaultSeverityOf(mappings, settings.defaultSeverity);
  const grade = gradeOf(severityWithin(mappings, severity, maxConfidence));
  const urls = facts.values.flatMap(({ key }) => (/[/?#]/.test(key) ? key : []));
  const urlHosts = hostsOnlyInUrls(`${facts.title}\n${facts.body}`, urls);
  const sightings = new Map<string, Holding>();
  for (const { type, value, key } of facts.values) {
    const read = readUpstreamValue(mappings, type, value);
    if (read.kind === 'unknown' || hidden.has(key)) continue;
    const subject = subjectOf(read.kind === 'entity' ? read.type : 'indicator', key);
    if (!sightings.has(subject))
      sightings.set(subject, {
        subject,
        tlpRank: rank,
        firstSeen: created,
        lastSeen: Math.max(seen, created),
        type,
        value,
        grade,
        inUrl: urlHosts.has(key),
      });
  }
  return {
    id,
    title: text.title,
    body: describeSubmission(text.body) ?? text.body,
    created,
    seen,
    timeBegan: facts.timeBegan,
    trackingId: own ? undefined : shown(facts.trackingId),
    url: own?.kind === 'republished' ? undefined : shown(facts.url),
    tags,
    tlpRank: rank,
    claims: new Map(
      [...claimsIn(outlet.mappings, text.body)].filter(([key]) => sightings.has(subjectOf('indicator', key))),
    ),
    sightings: [...sightings.values()],
    derivedFrom: own?.kind === 'edited' ? own.stixId : undefined,
  };
}

/** The enclave's claim on a value that it holds outside any report. */
export function standaloneClaim(
  outlet: Outlet,
  redact: boolean,
  facts: ValueFacts | undefined,
): Held | undefined {
  if (!facts?.standalone || (redact && facts.hidden?.length !== 0)) return undefined;
  const { firstSeen, lastSeen } = facts.standalone;
  return {
    firstSeen,
    lastSeen,
    tlpRank: rankOfTags(outlet, tagsOfValue(facts)),
    type: facts.type,
    value: facts.value,
    grade: gradeOf(defaultSeverityOf(outlet.mappings, outlet.settings.defaultSeverity)),
    inUrl: false,
  };
}
