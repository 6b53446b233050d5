import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HOUR, MINUTE, SECOND } from '../../src/clock/duration.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { addCollection, setCollection } from '../../src/operations/collections.js';
import { explain } from '../../src/operations/explain/explain.js';
import { exportCollection } from '../../src/operations/export.js';
import { approve, reject } from '../../src/operations/review/decide.js';
import { listReview } from '../../src/operations/review/queue.js';
import { addView, setView } from '../../src/operations/views.js';
import { restore, withdraw } from '../../src/operations/withdraw.js';
import { marked, revise, withPattern } from '../push/objects.js';
import { manualClock } from '../support/clock.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { startHub } from '../support/hub.js';
import { seededRandom } from '../support/random.js';
import { mortalBridge } from './bridge.js';
import { ADDRESSES, BLOCK, blockedBy, DOMAINS, ExchangeWorld, SCORES, VALUES } from './exchange-world.js';
import { createPoller, RESUME } from './pollers.js';

const STEPS = 30;
const mappings = loadMappings();
/** These need no service. */
const LOCAL_DUTIES = ['publish', 'suppression', 'feedback', 'views'];
const DUTIES = ['delivery', 'pull', ...LOCAL_DUTIES, 'index', 'retention'];
// Apart, because the service keeps one whitelist entry for a value, whoever made it.
const WHITELISTED = ['198.51.100.1', 'b.example.com'];
const WITHDRAWN = VALUES.filter((value) => !WHITELISTED.includes(value));

/** Plays pushes, withdrawals and changes of settings beside the service's own reports, and watches the views. */
export async function playExchange(seed) {
  const random = seededRandom(seed);
  const clock = manualClock();
  const world = new ExchangeWorld();
  const [log, violations] = [[], []];
  const counts = { pushes: 0, withdrawals: 0, settings: 0, reviews: 0, answers: 0 };
  const hub = await startHub({ clock });
  const proxy = await startFaultProxy(hub.url, { clock });
  const enclave = hub.addEnclave('Exchange');
  const analyst = hub.addUser([enclave]);
  for (const [value, [severity]] of Object.entries(SCORES)) hub.score(value, severity);
  const bridge = await mortalBridge({
    clock,
    upstream: { ...hub.addUser([enclave]), url: proxy.url },
    client: { patient: false },
    settings: {
      'reconcile-interval': '1h',
      backfill: '2d',
      collections: { 'Test source': { expose: false } },
    },
  });
  const pollers = new Map();

  async function sync(duties = DUTIES) {
    log.push(`sync ${duties}`);
    const crashed = await bridge.sync(duties);
    await hub.settled();
    if (crashed) await bridge.restart();
  }

  function indicatorOf() {
    const [address, other, domain] = [random.pick(ADDRESSES), random.pick(ADDRESSES), random.pick(DOMAINS)];
    const value = random.pick(VALUES);
    const plain = `[${DOMAINS.includes(value) ? 'domain-name' : 'ipv4-addr'}:value = '${value}']`;
    const alone = (pattern, values, fields = {}) => ({
      pattern,
      named: values,
      blocks: values,
      sent: values,
      fields,
    });
    return random.pick([
      alone(plain, [value]),
      alone(plain, [value]),
      alone(`[ipv4-addr:value IN ('${address}', '${other}')]`, [address, other]),
      { ...alone(plain, [value], { indicator_types: ['benign'] }), blocks: [], sent: [] },
      { ...alone(plain, [value], { valid_until: '2025-04-01T00:00:00.000Z' }), blocks: [], expired: [value] },
      {
        ...alone(
          `[domain-name:value = '${domain}' AND domain-name:resolves_to_refs[*].value = '${address}']`,
          [domain, address],
        ),
        blocks: [],
      },
    ]);
  }

  async function post(collection, object) {
    const status = await bridge.as('red').post(collection, [object]);
    if (status.failure_count > 0) violations.push(`a push failed: ${JSON.stringify(status.failures)}`);
    counts.pushes++;
    return status;
  }

  const open = () => Object.keys(world.collections).filter((alias) => world.collections[alias].exposed);
  const somePushed = () =>
    random.pick(world.pushed.filter(({ gone, collection }) => !gone && open().includes(collection)));
  const toggled = (set, value) => set.delete(value) || set.add(value);

  async function push() {
    const { pattern, fields, ...said } = indicatorOf();
    const [collection, confidence, tlp] = [
      random.pick(open()),
      random.pick([undefined, 30, 90]),
      random.pick([undefined, 'green', 'red']),
    ];
    const object = withPattern(pattern, { confidence, ...fields, ...(tlp && marked(tlp)) });
    const status = await post(collection, object);
    const isHeld = world.collections[collection].review === 'all';
    if (isHeld && status.pending_count !== 1)
      violations.push(`a held push is not pending: ${JSON.stringify(status)}`);
    (isHeld ? world.held : world.pushed).push({
      statusId: status.id,
      object,
      collection,
      confidence,
      tlp,
      ...said,
      republished: collection === 'exchange' && world.republishes,
    });
    return `push ${JSON.stringify(object)} to ${collection}`;
  }

  async function change(fields, effect) {
    const each = somePushed();
    if (!each || (world.collections[each.collection].review === 'all' && !fields.revoked)) return undefined;
    each.object = revise(each.object, fields);
    await post(each.collection, each.object);
    Object.assign(each, effect);
    return `${JSON.stringify(fields)} for ${each.object.id}`;
  }

  async function decideHeld() {
    const each = random.pick(world.held);
    if (!each) return undefined;
    world.held.splice(world.held.indexOf(each), 1);
    counts.reviews++;
    const choice = { ids: [each.object.id] };
    if (random.chance(0.7)) {
      await approve(bridge.context, choice, { batchQuietMs: 0 });
      world.pushed.push({ ...each, republished: each.collection === 'exchange' && world.republishes });
      return `approve ${each.object.id}`;
    }
    await reject(bridge.context, choice, 'Junk');
    if ((await bridge.as('red').status(each.statusId)).failure_count !== 1)
      violations.push('a rejection is not in its status');
    return `reject ${each.object.id}`;
  }

  /** No verdict changes what is blocked. Only a reviewer's approval does. */
  async function giveFeedback() {
    const [value, verdict] = [random.pick(WITHDRAWN), random.pick(['seen', 'false-positive'])];
    await bridge.as('green').call('POST', '/values/feedback', { body: { value, verdict } });
    if (verdict === 'seen') world.sighted.add(value);
    if (verdict === 'seen' || world.withdrawn.has(value)) return `${verdict} ${value}`;
    const item = (await listReview(bridge.context)).find(
      ({ kind, values }) => kind === 'false-positive' && values[0] === value,
    );
    const decision = random.pick(['approve', 'reject', 'leave']);
    if (!item) violations.push(`no review opened for ${value}`);
    else if (decision === 'reject') await reject(bridge.context, { ids: [item.id] }, 'It is real');
    else if (decision === 'approve') {
      const done = await approve(bridge.context, { ids: [item.id] }).catch((error) => {
        if (error.kind !== 'conflict') throw error;
      });
      if (done) world.withdrawn.set(value, value === BLOCK);
    }
    counts.reviews++;
    return `${verdict} ${value}, ${decision}`;
  }

  async function withdrawOne() {
    const [value, exact] = [random.pick(WITHDRAWN), random.chance(0.3)];
    const done = await withdraw(bridge.context, { values: [value], exact, reason: 'Ours' }, () => true).catch(
      (error) => {
        if (error.kind !== 'conflict') throw error;
      },
    );
    if (!done) return undefined;
    world.withdrawn.set(value, exact && world.withdrawn.get(value) !== false);
    counts.withdrawals++;
    // One round of the duties that need no service is what the server does twice a second.
    bridge.crashAfter(Number.POSITIVE_INFINITY);
    await sync(LOCAL_DUTIES);
    for (const [alias, poller] of pollers) {
      await poller.poll();
      for (const held of blockedBy(poller.objects, clock.now()).atAll)
        if (world.isWithdrawn(held))
          violations.push(`${alias} still holds ${held} after ${value} was withdrawn`);
    }
    return `withdraw ${value}${exact ? ' exactly' : ''}`;
  }

  async function defineView(alias, operation) {
    const view = {
      from: random.pick(['*', '*', 'exchange', 'partners']),
      minConfidence: random.pick([undefined, 20, 60]),
      maxTlp: random.pick(['red', 'red', 'green']),
    };
    await operation(bridge.context, alias, {
      from: view.from,
      'max-tlp': view.maxTlp,
      'min-confidence': view.minConfidence?.toString() ?? null,
    });
    world.views.set(alias, view);
    if (!pollers.has(alias)) {
      const way = random.pick(Object.keys(RESUME));
      pollers.set(
        alias,
        createPoller({
          bridge,
          enclave: { id: alias },
          way,
          limit: () => random.pick([3, 1000]),
          onObject: () => undefined,
        }),
      );
    }
    return `view ${alias} ${JSON.stringify(view)}`;
  }

  async function set(alias, changes) {
    await setCollection(bridge.context, alias, changes);
    counts.settings++;
    return `set ${alias} ${JSON.stringify(changes)}`;
  }

  const acts = [
    push,
    push,
    push,
    push,
    () => change({ revoked: true }, { gone: true }),
    (confidence = random.pick([10, 70])) => change({ confidence }, { confidence }),
    async () => {
      const each = somePushed();
      if (!each) return undefined;
      const { status } = await bridge
        .as('red')
        .call('DELETE', `/intel/collections/${each.collection}/objects/${each.object.id}/`);
      if (status !== 200) violations.push(`a DELETE gave ${status}`);
      each.gone = true;
      return `delete ${each.object.id}`;
    },
    async () => {
      const values = [random.pick([...ADDRESSES, ...DOMAINS]), random.pick(VALUES)];
      world.reports.set(await analyst.submit(enclave, { body: values.join('\n') }), values);
      return `report ${values}`;
    },
    async () => {
      const id = random.pick([...world.reports.keys()]);
      if (world.reports.delete(id)) await analyst.remove(id);
      return `delete report ${id}`;
    },
    withdrawOne,
    withdrawOne,
    decideHeld,
    decideHeld,
    giveFeedback,
    giveFeedback,
    (alias = random.pick(['exchange', 'partners']), review = random.pick(['all', 'all', 'flagged'])) => {
      world.collections[alias].review = review;
      return set(alias, { review });
    },
    async () => {
      const value = random.pick([...world.withdrawn.keys()]);
      if (world.withdrawn.delete(value)) await restore(bridge.context, { text: value });
      return `restore ${value}`;
    },
    async () => {
      const value = random.pick(WHITELISTED);
      await (world.listed.whitelist.has(value) ? analyst.unwhitelist(value) : analyst.whitelist(value));
      toggled(world.listed.whitelist, value);
      return `whitelist ${[...world.listed.whitelist]}`;
    },
    async () => {
      toggled(world.listed.neverPublish, random.pick(VALUES));
      await bridge.restart({ 'never-publish': [...world.listed.neverPublish] });
      counts.settings++;
      return `never-publish ${[...world.listed.neverPublish]}`;
    },
    () => {
      world.republishes = !world.republishes;
      world.hasRepublished = true;
      return set('exchange', { contributions: world.republishes ? 'republish' : 'as-sent' });
    },
    (alias = random.pick(['exchange', 'partners']), tlp = random.pick(['green', 'amber'])) => {
      world.collections[alias].tlp = tlp;
      return set(alias, { 'default-tlp': tlp });
    },
    () => {
      world.collections.partners.exposed = !world.collections.partners.exposed;
      return set('partners', { expose: String(world.collections.partners.exposed) });
    },
    () => {
      counts.settings++;
      return world.views.has('second')
        ? defineView(random.pick(['first', 'second']), setView)
        : defineView('second', addView);
    },
  ];

  /** Each way of asking must give the answer that the firewalls have acted on. */
  async function compareAnswers() {
    const { body } = await bridge.as('red').call('POST', '/values/lookup', { body: { values: VALUES } });
    const explained = [];
    for (const value of VALUES) explained.push(await explain(bridge.context, value));
    for (const [alias, poller] of pollers) {
      await poller.poll();
      const { alone, atAll } = blockedBy(poller.objects, clock.now());
      const { must, may } = world.expected(world.views.get(alias));
      const output = join(bridge.dataDir, 'list.txt');
      await exportCollection(bridge.context, mappings, {
        collection: alias,
        format: 'list',
        output,
        maxTlp: 'red',
        minConfidence: 0,
        activeOnly: true,
      });
      const listed = readFileSync(output, 'utf8').split('\n');
      const rows = (await bridge.as('red').get(`/lists/${alias}/all.csv`)).text.split('\n');
      for (const [at, value] of VALUES.entries()) {
        const isBlocked = alone.has(value);
        if (isBlocked ? !may.has(value) : must.has(value))
          violations.push(`${alias} ${isBlocked ? 'blocks' : 'lacks'} ${value}`);
        if (atAll.has(value) && world.isSuppressed(value))
          violations.push(`${alias} names the suppressed ${value}`);
        const answers = {
          lookup: body.results[at].collections.some(
            (each) => each.alias === alias && each.state === 'active',
          ),
          explain: explained[at].findings.some(
            ({ collection, state }) => collection.alias === alias && state === 'served',
          ),
          list: rows.filter((row) => row.startsWith(`${value},`)).length === 1,
          export: listed.filter((line) => line === value).length === 1,
        };
        for (const [name, answer] of Object.entries(answers))
          if (answer !== isBlocked) violations.push(`${name} disagrees with ${alias} on ${value}`);
        counts.answers++;
      }
    }
    for (const [at, value] of VALUES.entries()) {
      const { state } = body.results[at].standing;
      if ((state === 'suppressed') !== world.isSuppressed(value) || state !== explained[at].standing.state)
        violations.push(`${value} is ${state} to lookup, and ${explained[at].standing.state} to explain`);
    }
  }

  try {
    await sync();
    await addCollection(bridge.context, 'partners', {});
    await defineView('first', addView);
    proxy.injectAtRandom({
      seed,
      rate: random.pick([0, 0.1, 0.3]),
      faults: ['server-error', 'reset', 'error-after'],
      match: () => true,
    });
    for (let step = 0; step < STEPS; step++) {
      log.push(await random.pick(acts)());
      clock.advance(random.pick([1, SECOND, MINUTE, 6 * MINUTE]));
      if (random.chance(0.1)) bridge.crashAfter(random.between(0, 12));
      if (random.chance(0.4)) await sync(DUTIES.filter(() => random.chance(0.7)));
      if (random.chance(0.3)) await random.pick([...pollers.values()]).poll(random.between(1, 2));
    }
    proxy.calm();
    bridge.crashAfter(Number.POSITIVE_INFINITY);
    for (const pause of [HOUR, 6 * MINUTE, 21 * MINUTE, HOUR, 6 * MINUTE, 21 * MINUTE]) {
      clock.advance(pause);
      await sync();
    }
    await compareAnswers();
    return { conditions: {}, log, violations, counts };
  } finally {
    await bridge.close();
    await proxy.close();
    await hub.close();
  }
}
