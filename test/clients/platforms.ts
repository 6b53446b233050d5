import { DAY } from '../../src/clock/duration.js';

// What each product makes of the indicators that it is sent, by the rules in its source. None is the product itself.
// `take` is given one run's objects, and `active` lists the values that the product would now act on.

const valueIn = ({ pattern }) => /'([^']+)'/.exec(pattern)[1];
const indicatorsIn = (objects) => objects.filter(({ type }) => type === 'indicator');
const distinctValues = (indicators) => [...new Set(indicators.map(valueIn))].sort();

/** As STIX asks: the newest version of each id counts. */
export function byTheStandard(clock) {
  const newest = new Map();
  const isValid = ({ valid_until }) => !valid_until || Date.parse(valid_until) > clock.now();
  return {
    take(objects) {
      for (const indicator of indicatorsIn(objects)) newest.set(indicator.id, indicator);
    },
    active: () => distinctValues([...newest.values()].filter((each) => !each.revoked && isValid(each))),
  };
}

/** `decays` is off under a decay exclusion rule. `maxConfidence` is that of the feed's user. */
export function opencti(clock, { decays = true, maxConfidence = 100, copiesConfidence = false } = {}) {
  const byPattern = new Map();
  function upsert(sent) {
    const held = byPattern.get(sent.pattern);
    const confidence = Math.min(sent.confidence ?? 100, maxConfidence);
    if (confidence < (held?.confidence ?? 0)) return;

    const score = sent.x_opencti_score ?? (copiesConfidence ? sent.confidence : undefined) ?? 50;
    const scoresSent = held?.scoresSent ?? [];
    const repeatsScore = score !== 0 && scoresSent.includes(score);
    // It works `revoked` out from the validity.
    const revoked = sent.valid_until ? Date.parse(sent.valid_until) <= clock.now() : sent.revoked === true;
    byPattern.set(sent.pattern, {
      pattern: sent.pattern,
      confidence,
      revoked: repeatsScore ? held.revoked : revoked,
      scoresSent: decays && !revoked ? [...scoresSent, score] : scoresSent,
    });
  }
  return {
    take: (objects) => indicatorsIn(objects).forEach(upsert),
    active: () => distinctValues([...byPattern.values()].filter(({ revoked }) => !revoked)),
  };
}

/** With the expiration method "When removed from the feed". It reads neither `revoked` nor `valid_until`. */
export function xsoar() {
  let lastFetch = [];
  return {
    take(objects) {
      lastFetch = indicatorsIn(objects);
    },
    active: () => distinctValues(lastFetch),
  };
}

/** `customPipeline` stands for the two processors that docs/clients.md gives. */
export function elastic(clock, { customPipeline = false } = {}) {
  const documents = new Map();
  const sortKey = (indicator) => Date.parse(customPipeline ? indicator.modified : indicator.created);
  const expiry = ({ valid_until, revoked, modified }) =>
    valid_until ? Date.parse(valid_until) : Date.parse(modified) + (revoked ? 0 : 90 * DAY);
  return {
    take(objects) {
      for (const indicator of indicatorsIn(objects)) {
        const { id, created, pattern, modified } = indicator;
        const documentId = [id, created, pattern, customPipeline && modified].join();
        // A data stream refuses a second document with the same id.
        if (!documents.has(documentId)) documents.set(documentId, indicator);
      }
    },
    active() {
      const oldestFirst = [...documents.values()].sort((a, b) => sortKey(a) - sortKey(b));
      const latest = new Map(oldestFirst.map((indicator) => [indicator.id, indicator]));
      return distinctValues([...latest.values()].filter((indicator) => expiry(indicator) > clock.now()));
    },
  };
}
