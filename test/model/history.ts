import { HOUR, MINUTE, SECOND } from '../../src/clock/duration.js';
import { manualClock } from '../support/clock.js';
import { skewedClock, startFaultProxy } from '../support/fault-proxy.js';
import { startHub } from '../support/hub.js';
import { seededRandom } from '../support/random.js';
import { createAnalyst } from './analyst.js';
import { mortalBridge } from './bridge.js';
import { chooseConditions } from './conditions.js';
import { manualDeadlines } from './deadlines.js';
import { differences } from './holdings.js';
import { createPoller, RESUME } from './pollers.js';
import { Witness } from './witness.js';
import { World } from './world.js';

const STEPS = 40;
const SETTINGS = { 'sync-interval': '1m', 'reconcile-interval': '6h', backfill: '8d' };
const PAUSES = [0, 0, 0, 1, SECOND, 20 * SECOND, MINUTE, MINUTE, MINUTE, 2 * MINUTE, 6 * MINUTE, 25 * MINUTE];
const LONG_PAUSES = [2 * HOUR, 7 * HOUR, 30 * HOUR];
/** A reconciliation, then the cycles that confirm what it doubted. */
const ROUND = [6 * HOUR, MINUTE, 21 * MINUTE];
const FAULTS = [
  'rate-limit',
  { kind: 'rate-limit', waitMs: 5 * MINUTE },
  'server-error',
  'expired-token',
  'reset',
  { kind: 'timeout', ms: 1 },
  'error-after',
  'cut',
];

/** Plays the history of a seed. Resolves to the promises that were broken, the log, and some counts. */
export async function playHistory(seed) {
  const random = seededRandom(seed);
  const conditions = chooseConditions(random);
  const time = manualClock();
  const serviceClock = skewedClock(time, conditions.skewMs ?? 0);
  let steppedBack = 0;
  const bridgeClock = { ...time, now: () => time.now() - steppedBack };
  const log = [];
  const note = (line) => line && log.push(`${new Date(serviceClock.now()).toISOString().slice(8)} ${line}`);
  const counts = { changes: 0, restarts: 0 };

  const world = new World(conditions.variant);
  const witness = new Witness(world, !conditions.oddRepliesRepeat);
  const hub = await startHub({ clock: serviceClock, tagsMoveUpdated: conditions.tagsMoveUpdated });
  const bridgeKnows = (entry) => bridge.hasReadWhitelisted(entry);
  const analyst = await createAnalyst({ hub, world, random, clock: serviceClock, conditions, bridgeKnows });

  const deadlines = manualDeadlines();
  let stormy = true;
  let syncing = false;
  let turn = Promise.resolve();
  const proxy = await startFaultProxy(hub.url, {
    clock: serviceClock,
    variant: conditions.variant,
    // One call at a time reaches the hub, and the world may change between any two.
    around(answer, call) {
      const reply = turn.then(async () => {
        if (stormy && syncing && random.chance(0.05))
          await random.pick([change, change, change, pollSome, pollSome, shutDown])();
        if (call.fault === 'timeout') deadlines.expire();
        return answer();
      });
      turn = reply.then(
        ({ status }) => note(`    ${call.route} ${status ?? ''} ${call.fault ?? ''} ${detailsOf(call)}`),
        (error) => witness.violations.push(error.stack),
      );
      return reply;
    },
  });
  const bridge = await mortalBridge({
    clock: bridgeClock,
    settings: SETTINGS,
    upstream: { url: proxy.url, apiKey: analyst.credentials.key, apiSecret: analyst.credentials.secret },
    client: { timeoutMs: deadlines.timeoutMs },
  });

  const onObject = (...args) => witness.received(...args);
  const limit = () => random.pick([2, 5, 20, 1000]);
  const pollers = world.enclaves.flatMap((enclave) =>
    [
      ...Object.keys(RESUME).map((way) => ({ way })),
      { way: random.pick(Object.keys(RESUME)), ceiling: 'green' },
    ].map((habits) => createPoller({ bridge, enclave, limit, onObject, ...habits })),
  );
  const recorders = world.enclaves.map((enclave) =>
    createPoller({
      bridge,
      enclave,
      way: 'by the date header',
      limit: () => 1000,
      filters: { 'match[version]': 'all' },
      onObject(_, object, ceiling) {
        note(`  ${enclave.name} serves ${object.revoked ? 'revoked ' : ''}${object.id} ${object.name ?? ''}`);
        witness.received(enclave, object, ceiling);
        witness.added(enclave, object);
      },
    }),
  );

  async function change(act = analyst.anyChange) {
    if (note(await act())) counts.changes++;
    witness.worldChanged();
  }

  function pollSome() {
    return random.pick(pollers).poll(random.between(1, 3));
  }

  function shutDown() {
    if (random.chance(0.5) && note('shut down')) bridge.shutDown();
  }

  async function restart() {
    note('restart');
    counts.restarts++;
    await bridge.restart();
  }

  /** Returns how many versions were added. */
  async function record() {
    let versions = 0;
    for (const recorder of recorders) versions += await recorder.poll();
    return versions;
  }

  async function sync() {
    note('sync');
    syncing = true;
    const ended = await bridge.sync();
    syncing = false;
    await turn;
    if (ended) await restart();
  }

  async function outage() {
    const end = proxy.outage(random.pick(['reset', 'server-error']));
    await sync();
    end();
  }

  const mishaps = [
    restart,
    outage,
    () => note('a crash is coming') && bridge.crashAfter(random.between(0, 25)),
    () => note('a crash is coming') && bridge.crashAfter(random.between(0, 25)),
    () => note('prune') && bridge.prune(),
    () => {
      note("the bridge's clock steps back");
      steppedBack += random.pick([SECOND, 5 * MINUTE]);
    },
  ];

  function startFaults() {
    const spoiled = new Set();
    const isFirst = (call) =>
      !spoiled.has(call.route) &&
      random.chance(0.1) &&
      (!call.route.endsWith('tags') || witness.mayHideTags(call.path.split('/')[4])) &&
      spoiled.add(call.route);
    proxy.injectAtRandom({ seed, rate: conditions.faultRate, faults: FAULTS, match: () => true });
    // Unlike all else, a report's values are not read again without a reason, so two odd replies would stand.
    const mayRepeat = ({ route, path, query }) => {
      const report = query.submissionId ?? (route.endsWith('{id}/indicators') && path.split('/')[4]);
      return (
        route !== 'POST /oauth/token' &&
        random.chance(0.15) &&
        (!report || (!spoiled.has(report) && spoiled.add(report)))
      );
    };
    const faults = conditions.oddRepliesRepeat ? ['empty', 'empty', 'malformed', 'not-found'] : ['empty'];
    proxy.injectAtRandom({
      seed: -seed,
      rate: 1,
      faults,
      match: conditions.oddRepliesRepeat ? mayRepeat : isFirst,
    });
  }

  async function storm() {
    const startsAt = random.between(0, 10);
    const tieAt = conditions.tie ? random.between(0, STEPS - 1) : -1;
    // So that all of a history stays within the backfill.
    let longPauses = 4;
    for (let step = 0; step < STEPS; step++) {
      for (let at = 0; step === tieAt && at < 28; at++) await change(() => analyst.submitTied(at));
      await change();
      time.advance(random.pick(random.chance(0.08) && longPauses-- > 0 ? LONG_PAUSES : PAUSES));
      if (step < startsAt) continue;
      if (random.chance(0.4)) await sync().then(record);
      if (random.chance(0.5)) await pollSome();
      if (random.chance(0.12)) await random.pick(mishaps)();
    }
  }

  const faultsOf = (some) =>
    some.flatMap(({ name, objects, enclave, ceiling }) =>
      differences(objects, world.liveState(enclave), ceiling).map((difference) => `${name} ${difference}`),
    );

  /** With the faults over, the ledger must become true within a few reconciliations, and then stay as it is. */
  async function settle() {
    stormy = false;
    proxy.calm();
    bridge.crashAfter(Number.POSITIVE_INFINITY);
    await change(analyst.restoreAccess);
    note('calm');
    for (let round = 1; round <= (conditions.variant.dailyQuota === 300 ? 24 : 5); round++) {
      for (const pause of ROUND) {
        time.advance(pause);
        await sync();
      }
      if ((await record()) === 0 && faultsOf(recorders).length === 0) return round;
      if (random.chance(0.3)) await restart();
    }
    witness.violations.push('the ledger does not come to rest on the live state');
  }

  try {
    startFaults();
    await storm();
    const rounds = await settle();
    for (const poller of pollers) await poller.poll();
    const { versions, revocations } = witness;
    const faults = proxy.calls.filter((call) => call.fault).length;
    return {
      conditions,
      log,
      violations: [...witness.violations, ...faultsOf(pollers)],
      counts: { ...counts, calls: proxy.calls.length, faults, versions, revocations, rounds },
    };
  } finally {
    await bridge.close();
    await proxy.close();
    await hub.close();
  }
}

function detailsOf({ route, path, query, body }) {
  return `${route.includes('{id}') ? path.split('/')[4] : ''} ${JSON.stringify({ ...query, body })}`;
}
