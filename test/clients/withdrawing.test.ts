import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { MINUTE } from '../../src/clock/duration.js';
import { recordRestoration } from '../../src/store/suppressions/withdrawals.js';
import { indicator, revise } from '../push/objects.js';
import { byTheStandard, elastic, opencti, xsoar } from './platforms.js';
import { POLLERS, xsoarFullFetch } from './pollers.js';
import { bridgedEnclave } from './world.js';

const named = (...names) => names.map((name) => `${name}.example.com`);
const [KEPT, WITHDRAWN, WHITELISTED, BENIGN, DELETED] = named('kept', 'w', 'listed', 'benign', 'deleted');
const [DEMOTED, PUSHED_WITHDRAWN, PUSHED_REVOKED] = named('demoted', 'pushed-w', 'pushed-revoked');
const PULLED = [KEPT, WITHDRAWN, WHITELISTED, BENIGN, DELETED, DEMOTED].sort();
const PUSHED = [PUSHED_WITHDRAWN, PUSHED_REVOKED];

const poller = (wanted) => POLLERS.find(({ name }) => name === wanted).start;
const [FEED, CONNECTOR] = [poller("OpenCTI's built-in feed"), poller("OpenCTI's taxii2 connector")];
const asDocumented = (clock) => opencti(clock, { decays: false, maxConfidence: 15 });

/** Set up as docs/clients.md says. */
const DOCUMENTED = [
  { name: "OpenCTI's feed", start: FEED, platform: asDocumented },
  { name: "OpenCTI's connector", start: CONNECTOR, platform: asDocumented },
  { name: 'Cortex XSOAR', start: xsoarFullFetch, platform: xsoar, liveOnly: true },
  {
    name: 'Elastic',
    start: poller('Elastic'),
    platform: (clock) => elastic(clock, { customPipeline: true }),
  },
  { name: 'taxii2-client', start: poller('taxii2-client'), platform: byTheStandard },
  { name: 'the python-stix2 source', start: poller('the python-stix2 source'), platform: byTheStandard },
  {
    name: 'a client that pages by date',
    start: poller('a client that pages by date'),
    platform: byTheStandard,
  },
];
const UNTUNED_OPENCTI = [
  { name: 'OpenCTI with its defaults', start: FEED, platform: opencti },
  {
    name: 'OpenCTI copying confidence to score',
    start: FEED,
    platform: (clock) => opencti(clock, { copiesConfidence: true }),
  },
];
const UNTUNED_OTHERS = [
  { name: 'Cortex XSOAR without --live-only', start: xsoarFullFetch, platform: xsoar },
  { name: 'Elastic without the pipeline', start: poller('Elastic'), platform: elastic },
];

const endings = [];
/** The active values at first, once they have gone, and once they are back: by client and collection. */
const histories = new Map();

// Every client polls one bridge through one story, which costs far less than a story each.
beforeAll(async () => {
  const { bridge, hub, analyst, clock, id, client, catchUp } = await bridgedEnclave({
    settings: { views: { blocking: { title: 'Blocking', from: 'phishing', 'min-confidence': 50 } } },
    onEnd: (end) => endings.unshift(end),
  });
  const accountWithEmptyLists = await bridge.account(['*:read'], { emptyObjects: true });
  const liveOnlyAccount = await bridge.account(['*:read'], { liveOnly: true });
  const collections = (await client.collections()).filter(({ title }) => /Phishing|Blocking/.test(title));
  const running = [...DOCUMENTED, ...UNTUNED_OPENCTI, ...UNTUNED_OTHERS].flatMap((each) =>
    collections.map(({ id, title }) => {
      const account = each.liveOnly ? liveOnlyAccount : client;
      const connection = { url: bridge.url, id, title, clock, account };
      const history = [];
      histories.set(`${each.name} ${title}`, history);
      return {
        run: each.start({ ...connection, accountWithEmptyLists }),
        platform: each.platform(clock),
        history,
      };
    }),
  );
  async function everyonePolls() {
    for (let round = 0; round < 3; round++) await catchUp();
    clock.advance(MINUTE);
    for (const { run, platform } of running) platform.take(await run());
  }
  async function everyoneActs() {
    await everyonePolls();
    for (const { platform, history } of running) history.push(platform.active());
  }

  const pushed = PUSHED.map((value) =>
    indicator(value, {
      confidence: 90,
      created: '2026-01-15T00:00:00.000Z',
      modified: '2026-01-15T00:00:00.000Z',
    }),
  );
  for (const value of PULLED) hub.score(value, 3);
  await analyst.submit(id, { body: PULLED.filter((value) => value !== DELETED).join('\n') });
  const doomed = await analyst.submit(id, { body: DELETED });
  await client.post(id, pushed);
  await everyoneActs();

  // OpenCTI ignores this drop in confidence, and would ignore a revocation that repeated it.
  for (const value of [WITHDRAWN, BENIGN]) hub.score(value, 2);
  await everyonePolls();

  for (const value of [WITHDRAWN, PUSHED_WITHDRAWN]) await bridge.withdraw(value);
  await analyst.whitelist(WHITELISTED);
  hub.score(BENIGN, 0);
  await analyst.remove(doomed);
  hub.score(DEMOTED, 1);
  await client.post(id, [revise(pushed[1], { revoked: true, confidence: 10 })]);
  await everyoneActs();

  for (const value of [WITHDRAWN, PUSHED_WITHDRAWN])
    await bridge.store.write((tx) => recordRestoration(tx, value));
  await analyst.unwhitelist(WHITELISTED);
  for (const value of [BENIGN, DEMOTED]) hub.score(value, 2);
  await analyst.submit(id, { body: DELETED });
  await client.post(id, [{ ...pushed[1], id: indicator(PUSHED_REVOKED).id }]);
  await everyoneActs();
});

afterAll(async () => {
  for (const end of endings) await end();
});

describe('from a view', () => {
  const all = [...PULLED, ...PUSHED].sort();
  const historyOf = (name) => histories.get(`${name} Blocking`);

  test.for(DOCUMENTED)('$name drops each value that goes, and takes it back when it returns', ({ name }) => {
    expect(historyOf(name)).toEqual([all, [KEPT], all]);
  });

  test.for(UNTUNED_OPENCTI)('$name drops each value that goes', ({ name }) => {
    expect(historyOf(name).slice(0, 2)).toEqual([all, [KEPT]]);
  });

  test.for(UNTUNED_OTHERS)('$name drops none, which is why the setting is needed', ({ name }) => {
    expect(historyOf(name)[1]).toEqual(all);
  });
});

describe("from an enclave's collection, of the bridge's own indicators", () => {
  const historyOf = (name) =>
    histories.get(`${name} Phishing`).map((values) => values.filter((value) => PULLED.includes(value)));

  test.for(DOCUMENTED)('$name drops each that goes, and takes it back when it returns', ({ name }) => {
    expect(historyOf(name)).toEqual([PULLED, [DEMOTED, KEPT], PULLED]);
  });

  test.for(UNTUNED_OPENCTI)('$name drops each that goes', ({ name }) => {
    expect(historyOf(name)[1]).toEqual([DEMOTED, KEPT]);
  });
});
