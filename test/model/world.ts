// What the service holds, kept apart from both the hub and the bridge, and what a poller should make of it.
import { DAY } from '../../src/clock/duration.js';

export const MARKINGS = ['clear', 'green', 'amber', 'red'];
const DEFAULT_MARKING = { OPEN: 'clear', COMMUNITY: 'green', INTERNAL: 'amber' };
const SEVERITIES = [undefined, ['low', 15], ['medium', 50], ['high', 85]];

export const CVE = 'CVE-2024-3400';
export const BLOCK = '198.51.100.0/24';
export const URL_AND_HOST = ['http://files.example.net/a.php', 'files.example.net'];

/** Few, so that reports, scores and safelists keep meeting on the same ones. */
export const VALUES = {
  '203.0.113.1': { type: 'IP4', days: 30, path: 'ipv4-addr:value' },
  '203.0.113.2': { type: 'IP4', days: 30, path: 'ipv4-addr:value' },
  '198.51.100.1': { type: 'IP4', days: 30, path: 'ipv4-addr:value' },
  '198.51.100.2': { type: 'IP4', days: 30, path: 'ipv4-addr:value' },
  '2001:db8::1': { type: 'IP6', days: 30, path: 'ipv6-addr:value' },
  'login.example.com': { type: 'DOMAIN', days: 180, path: 'domain-name:value' },
  [URL_AND_HOST[0]]: { type: 'URL', days: 90, path: 'url:value' },
  [URL_AND_HOST[1]]: { type: 'DOMAIN', days: 180, path: 'domain-name:value' },
  'billing@example.org': { type: 'EMAIL_ADDRESS', days: 180, path: 'email-addr:value' },
  d41d8cd98f00b204e9800998ecf8427f: { type: 'MD5', days: 730, path: 'file:hashes.MD5' },
};

export function rankOf(tags, enclave) {
  const stated = MARKINGS.findLastIndex((marking) => tags.includes(`tlp-${marking}`));
  return stated >= 0 ? stated : MARKINGS.indexOf(DEFAULT_MARKING[enclave.type]);
}

export class World {
  /** `{ id, name, type, isFeed }` */
  enclaves = [];
  /** By id, each state that a report has had: `{ enclave, title, body, values, tags, created, seen, touched }`. */
  reports = new Map();
  /** By value, then by source: `{ severity, malware }`. */
  scores = new Map(Object.keys(VALUES).map((value) => [value, new Map()]));
  /** `whitelist value` or `safelist value`. */
  listed = new Set();
  /** `enclaveId value` for each value submitted outside a report. */
  submitted = new Set();
  /** `enclaveId value tag` */
  valueTags = new Set();
  #variant;

  constructor(variant) {
    this.#variant = variant;
  }

  /** A deleted report's last state is in no enclave. */
  liveReports(enclave?) {
    const latest = [...this.reports].map(([id, states]) => ({ id, ...states.at(-1) }));
    return latest.filter((report) => report.enclave && (!enclave || report.enclave === enclave));
  }

  revise(id, change) {
    const states = this.reports.get(id) ?? [];
    this.reports.set(id, [...states, { ...states.at(-1), ...change }]);
  }

  entriesCovering(value) {
    const entries = value.startsWith('198.51.100.') ? [value, BLOCK] : [value];
    return [...this.listed].filter((entry) => entries.includes(entry.split(' ')[1]));
  }

  severityOf(value) {
    const severities = [...this.scores.get(value).values()].map((score) => score.severity);
    return severities.length > 0 ? Math.max(...severities) : undefined;
  }

  standsAlone(enclave, value) {
    // Only the indicator search shows what a source's enclave holds.
    if (enclave.isFeed) return !this.#variant.without && this.scores.get(value).size > 0;
    return this.submitted.has(`${enclave.id} ${value}`);
  }

  /** The live objects of an enclave's collection, by name, as `describe` in holdings.ts gives them. */
  liveState(enclave) {
    const reports = this.liveReports(enclave).map((report) => ({
      ...report,
      rank: rankOf(report.tags, enclave),
    }));
    const state = new Map([['identity', { name: enclave.name, rank: 0 }]]);
    const loosen = (name, rank) => state.set(name, { rank: Math.min(rank, state.get(name)?.rank ?? rank) });

    for (const value of Object.keys(VALUES)) {
      const indicator = this.#indicator(enclave, value, reports);
      if (!indicator) continue;
      state.set(`indicator ${value}`, indicator);
      for (const { malware } of this.scores.get(value).values()) {
        if (!malware) continue;
        loosen(`malware ${malware}`, indicator.rank);
        loosen(`indicator ${value} indicates malware ${malware}`, indicator.rank);
      }
    }
    for (const { id, title, body, tags, values, rank } of reports) {
      // The documented call for a report's values knows no CVEs.
      if (values.includes(CVE) && !this.#variant.documentedOnly) loosen(`vulnerability ${CVE}`, rank);
      const held = values
        .map((value) => `${value === CVE ? 'vulnerability' : 'indicator'} ${value}`)
        .filter((name) => state.has(name));
      state.set(`report ${id}`, {
        rank,
        title,
        body,
        labels: tags.filter((tag) => !tag.startsWith('tlp-')).sort(),
        refs: held.length > 0 ? held.sort() : ['identity'],
      });
    }
    return state;
  }

  #indicator(enclave, value, reports) {
    const holders = reports.filter((report) => report.values.includes(value));
    const alone = this.standsAlone(enclave, value);
    const severity = this.severityOf(value);
    if ((holders.length === 0 && !alone) || severity === 0 || this.entriesCovering(value).length > 0) return;

    // The indicator search gives a value the tags of its reports as if it had been submitted with them.
    const inherited = this.#variant.without ? [] : holders.flatMap((report) => report.tags);
    const rank = Math.min(...holders.map((report) => report.rank), alone ? rankOf(inherited, enclave) : 9);
    const [level, confidence] = SEVERITIES[severity] ?? [];
    const prefix = `${enclave.id} ${value} `;
    // A value's tags may have come with any of its holders.
    const strictest = Math.max(
      ...holders.map((report) => report.rank),
      alone ? rankOf(inherited, enclave) : 0,
    );
    const tags = [...this.valueTags].filter((tag) => tag.startsWith(prefix) && strictest <= rank);
    const dated = holders.filter((report) => report.rank === rank);
    const expiry = (time) =>
      (Math.ceil(Math.max(...dated.map((report) => report[time])) / DAY) + VALUES[value].days) * DAY;
    return {
      rank,
      pattern: `[${VALUES[value].path} = '${value}']`,
      confidence,
      labels: [
        ...tags.map((tag) => tag.slice(prefix.length)),
        ...(level ? [`severity-${level}`] : []),
      ].sort(),
      ...(!alone && {
        validFrom: Math.min(...dated.map((report) => report.created)),
        // A poll cannot tell which of the changes since the last poll was the one to the text.
        validUntil: { from: expiry('seen'), to: expiry('touched') },
      }),
    };
  }
}
