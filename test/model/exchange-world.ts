// What partners pushed and operators decided, kept apart from the bridge, and what a firewall should make of it.

export const BLOCK = '203.0.113.0/24';
export const ADDRESSES = ['203.0.113.1', '203.0.113.2', '198.51.100.1'];
export const DOMAINS = ['a.example.com', 'b.example.com'];
export const VALUES = [...ADDRESSES, ...DOMAINS, BLOCK];
/** What the intelligence source says. The others are unscored. */
export const SCORES = { '203.0.113.1': [3, 85], '203.0.113.2': [1, 15], 'a.example.com': [2, 50] };

const RANKS = ['clear', 'green', 'amber', 'red'];
const isInBlock = (value) => value.startsWith('203.0.113.');

export class ExchangeWorld {
  /** The values of each report in the enclave, by its id. */
  reports = new Map();
  /** `{ object, collection, named, blocks, confidence, tlp, gone, republished }`. `blocks` are the values that it says to block. */
  pushed = [];
  /** The same for what waits for review. */
  held = [];
  sighted = new Set();
  /** By value: whether it is exact. */
  withdrawn = new Map();
  listed = { neverPublish: new Set(), whitelist: new Set() };
  collections = { exchange: { tlp: 'amber', exposed: true }, partners: { tlp: 'amber', exposed: true } };
  republishes = false;
  hasRepublished = false;
  /** By alias: `{ from, minConfidence, maxTlp }`. */
  views = new Map();

  isWithdrawn(value) {
    return [...this.withdrawn].some(([entry, exact]) => entry === value || (!exact && overlap(entry, value)));
  }

  isSuppressed(value) {
    const entries = [...this.listed.neverPublish, ...this.listed.whitelist];
    return this.isWithdrawn(value) || entries.some((entry) => entry === value || overlap(entry, value));
  }

  /** The values that a view must tell a firewall to block, and those that it may. */
  expected({ from, minConfidence, maxTlp }) {
    const [must, may] = [new Set(), new Set()];
    const feeds = (alias) => this.collections[alias].exposed && (from === '*' || from === alias);
    const passes = (confidence, tlp) =>
      RANKS.indexOf(tlp) <= RANKS.indexOf(maxTlp) &&
      (minConfidence === undefined || confidence >= minConfidence);
    const add = (sets, values) => {
      for (const set of sets) for (const value of values) if (!this.isSuppressed(value)) set.add(value);
    };

    for (const value of feeds('exchange') ? [...this.reports.values()].flat() : [])
      if (passes(SCORES[value]?.[1], this.collections.exchange.tlp)) add([must, may], [value]);
    for (const each of this.pushed.filter(({ collection }) => feeds(collection))) {
      const inEnclave = each.collection === 'exchange';
      // Which batches the service gives back as the bridge's own depends on when each was sent.
      if (inEnclave && this.hasRepublished) add([may], each.sent);
      // Whether a sighting renews it depends on the markings at the time.
      if (!each.gone) add([may], each.expired?.filter((value) => this.sighted.has(value)) ?? []);
      if (each.gone || each.republished || each.named.some((value) => this.isSuppressed(value))) continue;
      if (!passes(each.confidence, each.tlp ?? this.collections[each.collection].tlp)) {
        // An unmarked push keeps the marking that the bridge's own indicator had at the time.
        if (inEnclave && !each.tlp && passes(each.confidence, 'green')) add([may], each.blocks);
        continue;
      }
      add(inEnclave && maxTlp !== 'red' ? [may] : [must, may], each.blocks);
    }
    return { must, may };
  }
}

function overlap(entry, value) {
  return (entry === BLOCK || value === BLOCK) && isInBlock(entry) && isInBlock(value);
}

/** The values that a firewall blocks, given the latest version of each object that it has polled. */
export function blockedBy(objects, now) {
  const active = [...objects.values()].filter(
    ({ type, revoked, indicator_types = [], valid_until }) =>
      type === 'indicator' &&
      !revoked &&
      !indicator_types.includes('benign') &&
      !(Date.parse(valid_until) <= now),
  );
  const valuesOf = ({ pattern }) => [...pattern.matchAll(/'([^']+)'/g)].map(([, value]) => value);
  return {
    alone: new Set(active.filter(({ pattern }) => !pattern.includes(' AND ')).flatMap(valuesOf)),
    atAll: new Set(active.flatMap(valuesOf)),
  };
}
